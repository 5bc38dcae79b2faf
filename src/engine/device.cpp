#include "engine/device.hpp"

#include <ATen/Context.h>
#include <dlfcn.h>

#include <charconv>
#include <cstdlib>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace deepassay::engine {
namespace {

struct Gpus {
  std::size_t count = 0;
  std::string why_no_more;
};

/// LibTorch's CUDA libraries take seconds to load, so they are loaded on demand, not linked.
Gpus start_cuda() {
  // cuBLAS is deterministic only with a fixed workspace. No other thread runs yet.
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", 0);  // NOLINT(concurrency-mt-unsafe)
  if (dlopen("libtorch_cuda.so", RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    const std::string failure = dlerror();  // NOLINT(concurrency-mt-unsafe)
    // The message starts with the file that is missing, or with the path of one that was found.
    return {0, failure.starts_with("libtorch_cuda.so:")
                   ? "this build has no CUDA; build it with DEVICE=cuda"
                   : "LibTorch's CUDA libraries did not load: " + failure};
  }
  if (!at::hasCUDA())
    return {0, "no CUDA device is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES"};
  at::Context& context = at::globalContext();
  context.setDeterministicCuDNN(true);
  // An operation without a deterministic kernel gives a warning instead of an error.
  context.setDeterministicAlgorithms(true, true);
  context.setDeterministicFillUninitializedMemory(false);
  // By default cuDNN uses TF32, which keeps only 10 mantissa bits of each factor.
  context.setAllowTF32CuDNN(false);
  const auto count = static_cast<std::size_t>(at::getNumGPUs());
  return {count, fmt::format("the last CUDA device is cuda:{}", count - 1)};
}

const Gpus& gpus() {
  static const Gpus found = start_cuda();
  return found;
}

}  // namespace

std::size_t gpu_count() { return gpus().count; }

Device Device::named(std::string_view text) {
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
  return device;
}

Device Device::parse(std::string_view text) {
  const Device device = named(text);
  if (device.cuda && std::cmp_greater_equal(device.index, gpu_count()))
    throw InputError("--device is {}, but {}. Or use --device cpu", quote(text),
                     gpus().why_no_more);
  return device;
}

}  // namespace deepassay::engine
