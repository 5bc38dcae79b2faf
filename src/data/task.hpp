#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/text.hpp"

namespace deepassay {

/// What a model's output means.
struct Task {
  /// The number of outputs that the model gives for one input.
  std::size_t outputs = 1;
  /// This is 0 for regression, and 2 for a classifier with one output.
  std::size_t classes = 0;
  /// A single output above this predicts class 1.
  float threshold = 0.5;
  /// This is empty if the labels are numbers.
  Names class_names;
  /// If a regression target has few values, such as ratings, data operators treat these as classes.
  std::vector<float> levels;

  bool is_classification() const { return classes > 0; }
  /// Returns the target's width: one class index, or one number for each output.
  std::size_t target_width() const { return is_classification() ? 1 : outputs; }
  std::string class_name(std::size_t index) const;
  std::size_t predicted_class(std::span<const float> output) const;
};

}  // namespace deepassay
