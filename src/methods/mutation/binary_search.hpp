#pragma once

#include <optional>
#include <vector>

namespace deepassay::mutation {

struct SearchRange {
  /// The mild end is the original's own value, which is never trained.
  double mild = 0;
  double extreme = 0;
  double precision = 0;
  int decimals = 0;
  /// If this is set, the values are counts, so `decimals` must stay 0.
  bool whole_numbers = false;
};

/// DeepCrime's search for the mildest value that a set kills. It assumes that whatever is
/// stronger than a killed value is killed too.
class BinarySearch {
 public:
  explicit BinarySearch(const SearchRange& range)
      : range_(range), survivor_(range.mild), next_(range.extreme) {}

  /// Returns the value to test, or nothing once the search has ended.
  std::optional<double> next() const { return next_; }
  /// Records the verdict on the value of next().
  void record(bool killed);

  /// Returns the values that the search may need in the `rounds` after next(), the soonest first.
  std::vector<double> upcoming_values(int rounds) const;

  /// The mildest value killed so far.
  std::optional<double> boundary() const { return boundary_; }
  double last_survivor() const { return survivor_; }
  const std::vector<double>& probes() const { return probes_; }

 private:
  SearchRange range_;
  double survivor_;
  std::optional<double> next_;
  std::optional<double> boundary_;
  std::vector<double> probes_;
};

}  // namespace deepassay::mutation
