// This file finds data leakage, that is, rows of a set that are also training rows.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/fields.hpp"
#include "project/subject.hpp"

namespace deepassay {

struct Overlap {
  std::size_t inputs = 0;
  std::size_t rows = 0;
  std::size_t with_another_label = 0;
  std::size_t by_chance = 0;
  bool is_leak = false;

  void declare(Fields& fields);

  /// Returns a sentence such as "190 of the 200 test rows are also training rows".
  std::string words() const;
};

/// An index of the training set's rows. That set must outlive it.
class TrainingRows {
 public:
  explicit TrainingRows(const Dataset& train);

  Overlap overlap_of(const Dataset& set) const;

 private:
  /// Returns whether these different rows of `set` are too detailed to have come up twice by
  /// chance.
  bool are_copies(const Dataset& set, const std::vector<std::size_t>& rows,
                  const std::unordered_set<std::uint64_t>& their_inputs) const;

  const Dataset& train_;
  std::vector<std::uint64_t> input_hashes_;
  std::unordered_set<std::uint64_t> inputs_;
  /// How often each pair of inputs and label occurs.
  std::unordered_map<std::uint64_t, std::size_t> samples_;
};

/// Returns the test set's overlap. It is empty without a training set.
std::optional<Overlap> test_overlap(const Subject& subject);

}  // namespace deepassay
