// The numbers that can be asserted about one model on one test set. All come from compact outcomes,
// so a campaign has them for every instance without running it again.
#pragma once

#include <functional>
#include <span>

#include "data/metrics.hpp"
#include "model/recipe.hpp"

namespace deepassay::assertions {

/// All that is needed to measure a model's outputs.
struct Exam {
  Task task;
  Loss loss;
  /// This is one of the built-in metrics.
  Metric metric;
  std::vector<float> targets;
  /// This is false for a model that gives only its decisions, and so has no loss.
  bool has_scores = true;
  /// Whether a classifier's outputs lie from 0 to 1.
  bool gives_probabilities = true;
  /// Whether a program decides by a rule of its own, such as a tuned threshold.
  bool has_own_decisions = false;

  std::size_t rows() const { return targets.size() / task.target_width(); }
  /// Whether the loss is minus the logarithm of the right answer's probability.
  bool has_log_loss() const {
    return loss.is_crossentropy() || loss.name == "negative_log_likelihood";
  }
  /// Scores outputs that are given row after row.
  Outcomes judge(std::vector<float> outputs) const;
};

/// A family with more parts than this is treated as a whole where that helps.
inline constexpr std::size_t many_parts = 50;

/// One measure, such as the loss, or one measure of each class or range of targets.
struct Family {
  /// On this scale, the errors of healthy runs are about normal.
  enum class Scale : std::uint8_t { logarithm, root };

  std::string name;
  /// The family gets this share of the false alarms. The shares of an exam add up to 1.
  double share = 0;
  std::function<std::vector<double>(const Outcomes&)> measure;
  bool lower_is_better = true;
  Scale scale = Scale::logarithm;
  /// The name of each measure.
  Names parts;
  /// For a share of inputs, this holds what one input counts in each part.
  std::vector<double> steps;
  /// Whether a model can be worse in it and still answer better, as by being less sure.
  bool is_secondary = false;
  bool needs_scores = false;
  /// Outcomes from the store of an earlier release lack what it needs, and it is then NaN.
  bool may_be_unknown = false;

  /// Returns a value as an error, which is 0 at best. It is its own inverse.
  double error_of(double value) const { return lower_is_better ? value : 1 - value; }
};

/// One run's measures, by family and part. They are NaN if an output is not finite.
using Measured = std::vector<std::vector<double>>;

/// The first is the exam's metric. They refer to the exam, which must outlive them.
std::vector<Family> families_of(const Exam& exam);

Measured measure_run(std::span<const Family> families, const Outcomes& outcomes);

}  // namespace deepassay::assertions
