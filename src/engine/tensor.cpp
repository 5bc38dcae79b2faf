#include "engine/tensor.hpp"

#include <ATen/ops/empty.h>

namespace deepassay::engine {

Tensor host_tensor(const Shape& shape) { return at::empty(shape, at::kFloat); }

std::span<float> floats_of(const Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

// A clone, as contiguous() leaves odd strides on axes of length 1, which LibTorch's convolution
// for a batch of one then rejects.
Tensor to_torch_kernel(const Tensor& kernel) {
  return kernel.permute({3, 2, 0, 1}).clone(at::MemoryFormat::ChannelsLast);
}

Tensor to_device(const Tensor& tensor, const Device& device) {
  if (!device.cuda) return tensor;
  return tensor.to(at::Device(at::kCUDA, static_cast<at::DeviceIndex>(device.index)));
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

}  // namespace deepassay::engine
