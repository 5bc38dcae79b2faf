#include "engine/tensor.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <cmath>

#include "engine/kernels/lanes.hpp"

namespace deepassay::engine {

Tensor host_tensor(const Shape& shape) { return at::empty(shape, at::kFloat); }

Tensor tensor_with_slack(const Shape& shape, at::ScalarType type) {
  // Shrinking a tensor keeps its storage, so the slack stays allocated.
  return at::zeros({static_cast<std::int64_t>(element_count(shape) + slack)}, type).resize_(shape);
}

Tensor batch_tensor(std::span<const float> values, Shape sample) {
  sample.insert(sample.begin(), static_cast<std::int64_t>(values.size() / element_count(sample)));
  Tensor batch = host_tensor(sample);
  std::ranges::copy(values, floats_of(batch).begin());
  return batch;
}

void copy_floats(const Tensor& tensor, std::span<float> to) {
  const Tensor host = tensor.detach().to(at::kCPU, at::kFloat).contiguous();
  std::ranges::copy(floats_of(host), to.begin());
}

std::span<float> floats_of(const Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

// This clones, because contiguous() leaves odd strides on axes of length 1, which LibTorch's
// convolution rejects for a batch of one.
Tensor to_torch_kernel(const Tensor& kernel) {
  return kernel.permute({3, 2, 0, 1}).clone(at::MemoryFormat::ChannelsLast);
}

Tensor to_device(const Tensor& tensor, const Device& device) {
  if (!device.cuda) return tensor;
  return tensor.to(at::Device(at::kCUDA, static_cast<at::DeviceIndex>(device.index)));
}

// CUDA stages pageable memory before it returns, so the host's tensor may be freed at once.
Tensor send_to_device(const Tensor& tensor, const Device& device) {
  if (!device.cuda) return tensor;
  return tensor.to(at::Device(at::kCUDA, static_cast<at::DeviceIndex>(device.index)), true);
}

Tensor to_tensor(const Array& array, const Device& device) {
  const Tensor tensor = host_tensor(array.shape());
  array.copy_as_float(0, floats_of(tensor));
  return to_device(tensor, device);
}

void append_floats(std::vector<float>& all, const Tensor& more) {
  const Tensor host = more.detach().cpu().contiguous();
  const std::span<const float> values = floats_of(host);
  all.insert(all.end(), values.begin(), values.end());
}

std::vector<float> to_floats(const Tensor& tensor) {
  std::vector<float> values;
  append_floats(values, tensor);
  return values;
}

std::vector<Tensor> gradients_of(const Tensor& result, const Tensor& weights,
                                 const std::vector<Tensor>& variables) {
  std::vector<Tensor> gradients(variables.size());
  if (result.requires_grad())
    gradients = torch::autograd::grad({result}, variables, {weights}, {}, false, true);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!gradients[i].defined()) gradients[i] = variables[i].new_zeros(variables[i].sizes());
  }
  return gradients;
}

bool is_finite(const Tensor& tensor) {
  return std::isfinite(tensor.detach().abs().max().item<float>());
}

}  // namespace deepassay::engine
