#pragma once

#include <string>

#include "engine/tensor.hpp"
#include "model/recipe.hpp"

namespace deepassay::engine {

/// A network's first output.
struct Output {
  /// What went into the last activation.
  Tensor scores;
  std::string_view activation = "linear";
  /// What came out. Undefined where the loss needs only the scores.
  Tensor values;
};

/// Whether the loss works from the scores of this activation, as Keras does for stability.
bool reads_scores(const Loss& loss, std::string_view activation);

/// One loss for each row. Class labels come one-hot.
Tensor row_losses(const Loss& loss, const Tensor& targets, const Output& output);

}  // namespace deepassay::engine
