#pragma once

#include "methods/generation/candidate.hpp"

namespace deepassay::generation {

/// The failures on or next to the target. When it is full, it keeps the nearest, and among those
/// the ones that lie farthest apart.
class FailureArchive {
 public:
  explicit FailureArchive(std::size_t capacity) : capacity_(capacity) {}

  /// A failure on or next to the target must have its `location` set.
  void offer(Candidate candidate);
  /// Returns the distance to the nearest other member, which is infinite if there is none.
  double sparseness(const Candidate& candidate) const;
  bool holds_seed(std::size_t row) const;

  const std::vector<Candidate>& members() const { return members_; }
  std::size_t on_target() const;
  bool is_full_on_target() const { return on_target() == capacity_; }

 private:
  void put(std::size_t place, Candidate candidate, const std::vector<double>& distances);

  std::size_t capacity_;
  std::vector<Candidate> members_;
  /// The distances between all members, with an infinite diagonal. Each member's sparseness is
  /// always the least of its row.
  std::vector<std::vector<double>> distances_;
};

}  // namespace deepassay::generation
