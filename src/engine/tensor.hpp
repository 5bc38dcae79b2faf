#pragma once

// This header is internal to the engine, as is every header that includes it.
#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>

#include <span>

#include "core/array.hpp"
#include "engine/device.hpp"

namespace deepassay::engine {

using at::Tensor;

/// Returns an uninitialised float tensor on the CPU.
Tensor host_tensor(const Shape& shape);

/// Returns a CPU tensor followed by the `slack` that our kernels need.
Tensor tensor_with_slack(const Shape& shape, at::ScalarType type = at::kFloat);

/// Copies the values into a CPU tensor whose rows have the shape `sample`.
Tensor batch_tensor(std::span<const float> values, Shape sample);
void copy_floats(const Tensor& tensor, std::span<float> to);

/// The tensor must be a contiguous float tensor on the CPU.
std::span<float> floats_of(const Tensor& tensor);

/// Converts a convolution kernel from Keras' axis order to LibTorch's, channels-last in memory.
Tensor to_torch_kernel(const Tensor& kernel);

Tensor to_device(const Tensor& tensor, const Device& device);
/// Copies without waiting for the GPU. Only the calling thread's stream may use the result.
Tensor send_to_device(const Tensor& tensor, const Device& device);
Tensor to_tensor(const Array& array, const Device& device);
std::vector<float> to_floats(const Tensor& tensor);
void append_floats(std::vector<float>& all, const Tensor& more);

bool is_finite(const Tensor& tensor);

/// Returns the gradients of sum(result * weights). A variable that is not used gets zeros.
std::vector<Tensor> gradients_of(const Tensor& result, const Tensor& weights,
                                 const std::vector<Tensor>& variables);

}  // namespace deepassay::engine
