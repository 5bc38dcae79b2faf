#pragma once

#include "engine/tensor.hpp"
#include "model/layers/window.hpp"

// Our CPU kernels as differentiable operations on channels-last images.
namespace deepassay::engine {

Tensor max_pool_kernel(const Tensor& images, const Window& window);

}  // namespace deepassay::engine
