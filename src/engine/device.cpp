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

/// Returns the number of cards. LibTorch's CUDA half takes seconds to load, so it is not linked.
std::size_t start_cuda() {
  // cuBLAS repeats its bits only with a fixed workspace. No other thread runs yet.
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", 0);  // NOLINT(concurrency-mt-unsafe)
  if (dlopen("libtorch_cuda.so", RTLD_NOW | RTLD_GLOBAL) == nullptr || !at::hasCUDA()) return 0;
  at::Context& context = at::globalContext();
  context.setDeterministicCuDNN(true);
  // An operation that has no repeatable kernel warns.
  context.setDeterministicAlgorithms(true, true);
  context.setDeterministicFillUninitializedMemory(false);
  // By default cuDNN keeps only 10 bits of each factor.
  context.setAllowTF32CuDNN(false);
  return static_cast<std::size_t>(at::getNumGPUs());
}

}  // namespace

std::size_t cuda_cards() {
  static const std::size_t cards = start_cuda();
  return cards;
}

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
  if (device.cuda && std::cmp_greater_equal(device.index, cuda_cards())) {
    throw InputError(
        "--device is {}, but this build of LibTorch sees {}; it needs a card, its "
        "driver and 'make build DEVICE=cuda'. Or use --device cpu",
        quote(text), count_of(cuda_cards(), "CUDA device"));
  }
  return device;
}

}  // namespace deepassay::engine
