#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "core/text.hpp"

namespace deepassay {

enum class TaskKind : std::uint8_t {
  classification,
  regression,
  multilabel,
  segmentation,
  forecast
};

inline Names enum_names(TaskKind /*kind*/) {
  return {"classification", "regression", "multilabel", "segmentation", "forecast"};
}

/// The targets of a segmentation, which hold a class index for each pixel.
struct Masks {
  /// The shape of one mask, such as [height, width].
  Shape shape;
  /// This is 0 for every other task, and 2 for a model with one score a pixel.
  std::size_t classes = 0;
  /// Whether the output holds one whole plane for each class, not the scores of each pixel in turn.
  bool channels_first = false;
  /// Pixels with this label count in no loss and no metric.
  std::optional<float> ignored_label;

  std::size_t pixels() const { return element_count(shape); }
  bool ignores(float label) const { return ignored_label == label; }
};

/// What a model's output means.
struct Task {
  /// The number of outputs that the model gives for one input.
  std::size_t outputs = 1;
  /// This is 0 unless each input has one class. It is 2 for a classifier with one output.
  std::size_t classes = 0;
  /// A score above this says yes: to class 1 of a single output, to a label, or to the foreground.
  /// It is 0 for logits.
  float threshold = 0.5;
  /// The names of the classes, or of a multi-label task's labels. This is empty for numbers.
  Names class_names;
  /// If a regression target has few values, such as ratings, data operators treat these as classes.
  std::vector<float> levels;
  /// Whether each output is the score of a label of its own, whose target is 0 or 1.
  bool is_multilabel = false;
  Masks masks;
  /// This is 0 unless the task is a forecast, whose outputs hold all series of each step in turn.
  std::size_t steps = 0;

  TaskKind kind() const;
  /// Whether each input has exactly one class.
  bool is_classification() const { return classes > 0; }
  bool is_segmentation() const { return masks.classes > 0; }
  bool is_forecast() const { return steps > 0; }
  /// Whether the targets are quantities, as they are in a regression and in a forecast.
  bool is_regression() const {
    return !is_classification() && !is_multilabel && !is_segmentation();
  }
  /// Returns a phrase such as "multi-label classification".
  std::string noun() const;
  /// Returns a phrase such as "segmentation into 3 classes".
  std::string summary() const;

  /// Returns the target's width: one class index, one for each pixel, or a number for each output.
  std::size_t target_width() const;
  /// Returns how many classes or labels class_name() knows, which is 0 for quantities.
  std::size_t named_classes() const;
  /// Returns how many scores a segmentation gives for each pixel.
  std::size_t channels() const { return outputs / masks.pixels(); }
  /// Returns the index of that score in a segmentation's output.
  std::size_t score_index(std::size_t pixel, std::size_t channel) const;
  std::string class_name(std::size_t index) const;
  /// `output` holds the scores of one input of a classifier, or of one pixel.
  std::size_t predicted_class(std::span<const float> output) const;
  /// Returns what one output says, in the form of a target.
  std::vector<float> prediction(std::span<const float> output) const;
  /// Returns a short text for a target or a prediction, such as "cat", "even, prime" or "0.5, 2".
  std::string describe(std::span<const float> target) const;

  /// Returns how wrong the output for one input is. This is 0 or 1 for a class, the number of wrong
  /// labels, 1 less the mean IoU of a mask, or the largest absolute error of quantities.
  /// The input fails if this exceeds the threshold, which is 0 unless has_error_threshold().
  double error(std::span<const float> output, std::span<const float> target) const;
  /// Masks and quantities are rarely exact, so they fail only beyond some error.
  bool has_error_threshold() const { return is_regression() || is_segmentation(); }
  /// Returns what makes an input fail, such as "a label is wrong".
  std::string failure(double error_threshold) const;
  /// Returns how far a multi-label output is from a wrong label, in logits. It is negative for an
  /// output that has one.
  double label_margin(std::span<const float> output, std::span<const float> target) const;
  /// Returns the mean squared error of quantities, and otherwise the mean cross-entropy.
  double usual_loss(std::span<const float> output, std::span<const float> target) const;
};

}  // namespace deepassay
