#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/masks.hpp"
#include "data/task.hpp"

namespace deepassay {

/// What one model did on each input of one set: enough for every metric, in a few bytes an input.
struct Outcomes {
  /// These use the original model's loss function, whichever one this model was trained with.
  std::vector<float> losses;
  /// The predicted class of each input, or 0 or 1 for each of its labels. Other tasks have none.
  std::vector<std::uint16_t> classes;
  /// There are Task::outputs numbers for each input, or none if they were dropped. A segmentation
  /// keeps only a few evenly spaced ones, which show whether two evaluations agree.
  std::vector<float> outputs;
  /// This is false if an output was NaN or infinite.
  bool finite = true;
  /// A segmentation keeps the three counts of a ClassCounts for each class of each input.
  std::vector<std::uint32_t> pixel_counts;
  /// When a classifier's outputs are dropped, this keeps the largest probability of each input, in
  /// 65,535 steps.
  std::vector<std::uint16_t> confidences;
  /// An original with many classes keeps the outputs of its first inputs, which show what kind of
  /// numbers it gives. select() drops them.
  std::vector<float> first_outputs;

  /// Only a segmentation needs the `targets`.
  static Outcomes of(const Task& task, std::vector<float> outputs, std::vector<float> losses,
                     std::span<const float> targets = {});

  /// Adds the outcomes of further inputs.
  void append(const Outcomes& more);
  /// Drops the outputs of a segmentation, or of a model with more than two classes or labels.
  void compact(const Task& task);
  /// Works like compact(), but keeps `first_outputs`.
  void compact_to_sample(const Task& task);
  Outcomes select(std::span<const std::size_t> rows) const;

  /// Returns the kept outputs of one input.
  std::span<const float> output(std::size_t row) const;
  /// Returns the probability of a classifier's answer to each input, or nothing if it is unknown.
  std::vector<double> confidences_for(const Task& task) const;
  /// Returns the counts of each class in one input of a segmentation.
  std::vector<ClassCounts> overlaps(std::size_t row) const;
  /// Returns Task::error() of one input, also after compact().
  double error(const Task& task, std::size_t row, std::span<const float> target) const;
};

/// Whether a classifier's outputs would take far more room than all else that is stored of it.
inline bool has_many_classes(const Task& task) {
  return task.is_classification() && task.classes > 20;
}

/// Outcomes stores each predicted class in 16 bits.
inline constexpr std::size_t max_classes = 65536;

}  // namespace deepassay
