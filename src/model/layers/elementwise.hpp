#pragma once

#include "model/layer.hpp"

namespace deepassay {

/// Returns the shape of a dropout layer's mask for one sample, with 1 where it is shared.
Shape dropout_mask_shape(const LayerContext& context);

}  // namespace deepassay
