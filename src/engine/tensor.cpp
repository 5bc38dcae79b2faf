#include "engine/tensor.hpp"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>

#include <charconv>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace deepassay::engine {

Device Device::parse(std::string_view text) {
  if (text == "cpu") return {};
  Device device{.cuda = true};
  bool well_formed = text == "cuda";
  if (text.starts_with("cuda:")) {
    const std::string digits(text.substr(5));
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, device.index);
    well_formed = error == std::errc() && stop == end && device.index >= 0;
  }
  if (!well_formed) throw InputError("--device is {}; use cpu, cuda or cuda:N", quote(text));
  const auto cards = static_cast<std::size_t>(at::hasCUDA() ? at::getNumGPUs() : 0);
  if (std::cmp_greater_equal(device.index, cards)) {
    throw InputError("--device is {}, but this build of LibTorch sees {}; use --device cpu",
                     quote(text), count_of(cards, "CUDA device"));
  }
  return device;
}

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
