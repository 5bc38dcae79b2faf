// Rows of a set that are also training rows.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "core/json.hpp"
#include "project/subject.hpp"

namespace deepassay {

struct Overlap {
  /// All rows of the set.
  std::size_t inputs = 0;
  /// Those whose preprocessed inputs are also in the training set.
  std::size_t rows = 0;
  std::size_t with_another_label = 0;
  /// How many rows of an honest sample would repeat a training row with its label.
  double by_chance = 0;
  /// The rows beyond those are enough to move the metric.
  bool is_leak = false;

  Json json() const;
};

/// It refers to the training set.
class TrainingRows {
 public:
  explicit TrainingRows(const Dataset& train);

  Overlap overlap_of(const Dataset& set) const;

 private:
  /// Whether these different rows of `set` are too detailed to have come up twice by chance.
  bool are_copies(const Dataset& set, const std::vector<std::size_t>& rows,
                  const std::unordered_set<std::uint64_t>& their_inputs) const;

  const Dataset& train_;
  std::vector<std::uint64_t> input_hashes_;
  std::unordered_set<std::uint64_t> inputs_;
  /// How often each pair of inputs and label occurs.
  std::unordered_map<std::uint64_t, std::size_t> samples_;
};

/// Overlap::json() of the test set, or null without a training set.
Json describe_test_overlap(const Subject& subject);

/// Whether that JSON tells of a leak.
bool is_leak(const Json& overlap);

/// "190 of the 200 test rows are also training rows", from that JSON.
std::string overlap_words(const Json& overlap);

}  // namespace deepassay
