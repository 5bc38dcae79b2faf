#pragma once

#include "engine/network/layers/operation.hpp"

namespace deepassay::engine {

/// The masks that dropout_mask() gives for each pass's equal share of the rows of `like`, computed
/// on its device.
Tensor hashed_masks(std::span<const Pass> passes, std::string_view layer, double rate,
                    const Tensor& like, const Shape& sample);

}  // namespace deepassay::engine
