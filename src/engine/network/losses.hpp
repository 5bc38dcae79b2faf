#pragma once

#include <string>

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

/// Whether the loss works from the scores of this activation, as Keras does for stability.
bool reads_scores(const Loss& loss, std::string_view activation);

/// Returns one loss per row. Class labels must be one-hot encoded.
Tensor row_losses(const Loss& loss, const Tensor& targets, const Output& output);

}  // namespace deepassay::engine
