#pragma once

#include <string>

#include "data/task.hpp"
#include "engine/tensor.hpp"
#include "model/recipe.hpp"

namespace deepassay::engine {

/// A network's first output.
struct Output {
  /// The scores are the input of the last activation, such as the logits of a softmax.
  Tensor scores;
  std::string_view activation = "linear";
  /// The activation's output, which is undefined where the loss needs only the scores.
  Tensor values;
};

/// Returns an output as [rows, outputs], or for a segmentation as [rows, pixels, channels].
Tensor loss_rows(const Tensor& values, const Task& task);

/// Whether the loss works from the scores of this activation, as Keras does for stability.
bool reads_scores(const Loss& loss, std::string_view activation);

/// Returns one loss per row. The targets are those of target_tensor(). The loss of a mask is the
/// mean over its pixels that are not ignored.
Tensor row_losses(const Loss& loss, const Task& task, const Tensor& targets, const Output& output);

}  // namespace deepassay::engine
