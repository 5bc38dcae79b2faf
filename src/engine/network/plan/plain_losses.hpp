#pragma once

#include <span>
#include <string_view>

#include "model/recipe.hpp"

namespace deepassay::engine {

/// Returns one row's loss, and replaces its scores by the loss's gradient times `weight`.
using PlainLoss = float (*)(std::span<float> scores, std::span<const float> target, float weight);

/// Returns the loss on this activation's inputs, or null if the pair is left to autograd.
PlainLoss plain_loss(const Loss& loss, std::string_view activation);

}  // namespace deepassay::engine
