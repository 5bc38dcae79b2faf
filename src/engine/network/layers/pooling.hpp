#pragma once

#include "engine/tensor.hpp"

// Unpadded pooling over the 1, 2 or 3 axes that follow the batch and the channels.
namespace deepassay::engine {

Tensor window_maxima(const Tensor& x, const Shape& size, const Shape& strides,
                     const Shape& dilation);
Tensor window_means(const Tensor& x, const Shape& size, const Shape& strides);

}  // namespace deepassay::engine
