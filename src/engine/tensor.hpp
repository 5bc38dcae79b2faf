#pragma once

// Internal to the engine, like every header that includes this one.
#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <span>

#include "core/array.hpp"
#include "engine/device.hpp"

namespace deepassay::engine {

using at::Tensor;

/// An uninitialised float tensor on the CPU.
Tensor host_tensor(const Shape& shape);

/// The elements of a contiguous float tensor on the CPU.
std::span<float> floats_of(const Tensor& tensor);

/// A convolution's kernel from Keras' order of axes into LibTorch's, with channels last in memory.
Tensor to_torch_kernel(const Tensor& kernel);

Tensor to_device(const Tensor& tensor, const Device& device);
Tensor to_tensor(const Array& array, const Device& device);
std::vector<float> to_floats(const Tensor& tensor);
void append_floats(std::vector<float>& all, const Tensor& more);

}  // namespace deepassay::engine
