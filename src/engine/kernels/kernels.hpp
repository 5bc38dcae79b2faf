#pragma once

#include "engine/tensor.hpp"
#include "model/layers/window.hpp"

// Our CPU kernels as differentiable operations on channels-last images.
namespace deepassay::engine {

/// Convolves images with a kernel in Keras' layout.
Tensor conv2d_kernel(const Tensor& images, const Tensor& kernel, const std::optional<Tensor>& bias,
                     const Window& window);

Tensor max_pool_kernel(const Tensor& images, const Window& window);

}  // namespace deepassay::engine
