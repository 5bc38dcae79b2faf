#pragma once

#include "model/layer.hpp"

namespace deepassay {

/// Returns the axis of a sample along which a batch_norm or group_norm layer has its channels.
std::size_t batch_norm_axis(const LayerContext& context);

/// Returns the first input's shape with 1 on all axes but those of the field "axis".
Shape shape_along_axes(const LayerContext& context);

}  // namespace deepassay
