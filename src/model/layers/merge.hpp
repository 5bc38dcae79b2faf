#pragma once

#include <array>

#include "model/layer.hpp"

namespace deepassay {

/// Returns the axis of a sample that a dot layer sums over, in each of its inputs.
std::array<std::size_t, 2> dot_axes(const LayerContext& context);

}  // namespace deepassay
