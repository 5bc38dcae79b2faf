#pragma once

#include <cstdint>
#include <span>

#include "model/layers/window.hpp"

namespace deepassay::engine {

/// Pools channels-last images. `sources` gets the position of each maximum within its image: the
/// first of equal values, as in LibTorch and TensorFlow.
void max_pool(const Window& window, std::span<const float> images, std::span<float> maxima,
              std::span<std::int32_t> sources);

void max_pool_backward(std::size_t batch, std::span<const float> maxima_gradient,
                       std::span<const std::int32_t> sources, std::span<float> images_gradient);

}  // namespace deepassay::engine
