#pragma once

#include "engine/network/layers/operation.hpp"

namespace deepassay::engine {

/// Computes dropout_mask() for several passes at once, on the device of `like`. The rows of `like`
/// are divided equally among the passes.
Tensor hashed_masks(std::span<const Pass> passes, std::string_view layer, double rate,
                    const Tensor& like, const Shape& sample);

}  // namespace deepassay::engine
