#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/task.hpp"

namespace deepassay {

/// What one model did on each input of one set: enough for every metric, in a few bytes an input.
struct Outcomes {
  /// These use the original model's loss function, whichever one this model was trained with.
  std::vector<float> losses;
  /// The predicted classes are stored only for classification.
  std::vector<std::uint16_t> classes;
  /// There are Task::outputs numbers for each input, or none if they were dropped.
  std::vector<float> outputs;
  /// This is false if an output was NaN or infinite.
  bool finite = true;

  static Outcomes of(const Task& task, std::vector<float> outputs, std::vector<float> losses);

  /// Drops the outputs of a classifier with more than two classes, the only large part.
  void compact(const Task& task);
  Outcomes select(std::span<const std::size_t> rows) const;
};

/// Outcomes stores each predicted class in 16 bits.
inline constexpr std::size_t max_classes = 65536;

}  // namespace deepassay
