#pragma once

#include "data/outcomes.hpp"
#include "methods/generation/labels/label_summary.hpp"

namespace deepassay::generation {

/// Finds the inputs on which several trainings of a classifier agree against the label. Such inputs
/// are often mislabelled, as in confident learning (Northcutt, Jiang and Chuang, 2021).
class Consensus {
 public:
  explicit Consensus(const Task& task) : task_(task) {}

  /// Adds one training's outcomes on the whole set. Their order has no effect.
  void add(const Outcomes& outcomes);
  std::size_t trainings() const { return votes_.size(); }

  struct Doubts {
    /// The likeliest come first.
    std::vector<DoubtfulLabel> labels;
    // LabelReview explains these two.
    std::size_t sure = 0;
    std::optional<double> sure_by_chance;
  };
  /// Looks at these rows, whose classes are among the set's `targets`.
  Doubts doubts(std::span<const float> targets, std::span<const std::size_t> rows) const;

 private:
  /// Returns the class that most trainings give a row, as the suggestion for it.
  DoubtfulLabel answer_to(std::size_t row) const;

  /// Each number is kept in 16 bits, so that sums are exact.
  struct Votes {
    std::vector<std::uint16_t> classes;
    std::vector<std::uint16_t> confidences;

    bool operator==(const Votes&) const = default;
  };

  const Task& task_;
  std::vector<Votes> votes_;
  bool has_probabilities_ = false;
};

}  // namespace deepassay::generation
