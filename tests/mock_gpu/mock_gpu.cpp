// Stands in for libtorch_cuda.so where there is no GPU. It computes on the CPU, but its tensors
// are CUDA tensors to LibTorch: mixing them with the host's fails, and reading their memory
// crashes.
//
// Its convolutions claim to be unrepeatable, and fail with the message in MOCK_GPU_FAILURE.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gru.h>
#include <ATen/ops/lstm.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/DeviceGuard.h>

#include <cstdlib>

namespace {

using at::Tensor;

constexpr c10::DeviceIndex gpu_count = 2;
thread_local c10::DeviceIndex current_gpu = 0;

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return at::kCUDA; }
  c10::Device getDevice() const override { return {at::kCUDA, current_gpu}; }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {at::kCUDA, std::exchange(current_gpu, device.index())};
  }
  void setDevice(c10::Device device) const override { current_gpu = device.index(); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_gpu = device.index();
  }
  c10::Stream getStream(c10::Device device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, device);
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*is_urgent*/) const override {
    return getStream(device);
  }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  c10::DeviceIndex deviceCount() const noexcept override { return gpu_count; }
};

class CUDAHooks final : public at::CUDAHooksInterface {
 public:
  explicit CUDAHooks(at::CUDAHooksArgs /*arguments*/) {}
  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex /*gpu*/) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return gpu_count; }
  int getNumGPUs() const override { return gpu_count; }
};

/// No process has memory at an address with this bit.
constexpr std::uintptr_t unreadable = std::uintptr_t{1} << 60U;

void* toggle_readable(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) ^ unreadable);
}

class Memory final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t bytes) override {
    void* block = ::operator new(bytes);
    return {toggle_readable(block), block, [](void* own) { ::operator delete(own); },
            c10::Device(at::kCUDA, current_gpu)};
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(toggle_readable(to), toggle_readable(from), bytes);
  }
};

Memory memory;
constexpr c10::DispatchKeySet gpu_keys(c10::DispatchKey::CUDA);

Tensor seen_from_host(const Tensor& tensor) {
  if (!tensor.is_cuda()) return tensor;
  return at::from_blob(toggle_readable(tensor.const_data_ptr()), tensor.sizes(), tensor.strides(),
                       tensor.options().device(at::kCPU));
}

Tensor empty(at::IntArrayRef shape, std::optional<at::ScalarType> type,
             std::optional<at::Layout> /*layout*/, std::optional<at::Device> device,
             std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_generic(shape, &memory, gpu_keys, type.value_or(at::kFloat), format);
}

Tensor empty_strided(at::IntArrayRef shape, at::IntArrayRef strides,
                     std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                     std::optional<at::Device> device, std::optional<bool> /*pinned*/) {
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_strided_generic(shape, strides, &memory, gpu_keys,
                                           type.value_or(at::kFloat));
}

Tensor& copy(Tensor& to, const Tensor& from, bool /*non_blocking*/) {
  if (to.numel() > 0) seen_from_host(to).copy_(seen_from_host(from));
  return to;
}

/// The values are lost, which only results that are about to be written can bear.
const Tensor& resize(const Tensor& tensor, at::IntArrayRef shape,
                     std::optional<at::MemoryFormat> format) {
  if (tensor.sizes() != shape) {
    const Tensor fresh = empty(shape, tensor.scalar_type(), {}, tensor.device(), {}, format);
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(fresh.storage());
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(shape, fresh.strides(), 0);
  }
  return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter): LibTorch's signature
}

Tensor copy_result(const Tensor& from, const Tensor& to) {
  Tensor resized = resize(to, from.sizes(), {});
  return copy(resized, from, false);
}

/// As on a GPU, single numbers and the indices of x[i] may come from the host.
void require_one_device(const c10::OperatorHandle& operation, const torch::jit::Stack& stack) {
  std::optional<at::Device> seen;
  const auto check = [&](const Tensor& tensor) {
    if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return;
    TORCH_CHECK(seen.value_or(tensor.device()) == tensor.device(), operation.operator_name().name,
                " got tensors on ", seen.value_or(at::kCPU), " and on ", tensor.device());
    seen = tensor.device();
  };
  for (const c10::IValue& value : torch::jit::last(stack, operation.schema().arguments().size())) {
    if (value.isTensor()) check(value.toTensor());
    if (value.isTensorList()) std::ranges::for_each(value.toTensorVector(), check);
  }
}

void run_on_host(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  require_one_device(operation, *stack);
  at::native::cpu_fallback(operation, stack, true);
}

void convolve(const c10::OperatorHandle& operation, torch::jit::Stack* stack) {
  const char* failure = std::getenv("MOCK_GPU_FAILURE");  // NOLINT(concurrency-mt-unsafe)
  TORCH_CHECK(failure == nullptr, failure);
  at::Context::alertNotDeterministic("the mock's convolution");
  run_on_host(operation, stack);
}

using MaybeTensor = std::optional<Tensor>;

/// Its schema hides that it writes to the running averages, so the fallback would lose those.
std::tuple<Tensor, Tensor, Tensor> batch_norm(const Tensor& x, const MaybeTensor& gamma,
                                              const MaybeTensor& beta, const MaybeTensor& mean,
                                              const MaybeTensor& variance, bool trains,
                                              double momentum, double epsilon) {
  const auto on_host = [&](const MaybeTensor& tensor) {
    if (!tensor || !tensor->defined()) return MaybeTensor();
    TORCH_CHECK(tensor->device() == x.device(), "batch_norm got a tensor on ", tensor->device());
    return MaybeTensor(seen_from_host(*tensor));
  };
  const auto [y, first, second] =
      at::native_batch_norm(seen_from_host(x), on_host(gamma), on_host(beta), on_host(mean),
                            on_host(variance), trains, momentum, epsilon);
  return {y.to(x.device()), first.to(x.device()), second.to(x.device())};
}

/// As cuDNN's recurrent layers do, this warns that the weights are not in one block, and refuses
/// strided tensors.
std::vector<Tensor> for_rnn_on_host(at::TensorList tensors, const Tensor& x) {
  TORCH_WARN("RNN module weights are not part of single contiguous chunk of memory.");
  std::vector<Tensor> copies;
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.is_contiguous(), "rnn: a state or a weight is not contiguous");
    TORCH_CHECK(tensor.device() == x.device(), "rnn got a tensor on ", tensor.device());
    copies.push_back(tensor.cpu());
  }
  return copies;
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& x, at::TensorList states,
                                        at::TensorList weights, bool biased, std::int64_t layers,
                                        double dropout, bool trains, bool both_ways,
                                        bool batch_first) {
  const auto [outputs, state, cell] =
      at::lstm(x.cpu(), for_rnn_on_host(states, x), for_rnn_on_host(weights, x), biased, layers,
               dropout, trains, both_ways, batch_first);
  return {outputs.to(x.device()), state.to(x.device()), cell.to(x.device())};
}

std::tuple<Tensor, Tensor> gru(const Tensor& x, const Tensor& start, at::TensorList weights,
                               bool biased, std::int64_t layers, double dropout, bool trains,
                               bool both_ways, bool batch_first) {
  const auto [outputs, state] =
      at::gru(x.cpu(), for_rnn_on_host(start, x)[0], for_rnn_on_host(weights, x), biased, layers,
              dropout, trains, both_ways, batch_first);
  return {outputs.to(x.device()), state.to(x.device())};
}

}  // namespace

// LibTorch's macros use __COUNTER__. With -Werror that is a compiler error, beyond NOLINT's reach.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wc2y-extensions"
#endif
C10_REGISTER_GUARD_IMPL(CUDA, Guard)
namespace at {
REGISTER_CUDA_HOOKS(CUDAHooks)
}

TORCH_LIBRARY_IMPL(_, CUDA, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_host>());
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("copy_", copy);
  library.impl("resize_", resize);
  library.impl("_copy_from_and_resize", copy_result);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("unfold", at::native::unfold);
  library.impl("native_batch_norm", batch_norm);
  library.impl("convolution", torch::CppFunction::makeFromBoxedFunction<convolve>());
  library.impl("convolution_backward", torch::CppFunction::makeFromBoxedFunction<run_on_host>());
}

TORCH_LIBRARY_IMPL(aten, AutogradCUDA, library) {
  library.impl("lstm.input", lstm);
  library.impl("gru.input", gru);
}
