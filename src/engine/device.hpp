#pragma once

#include <string>
#include <string_view>

namespace deepassay::engine {

/// Increase this when a change alters trained models by more than rounding, so that stores do not
/// mix them. Users' instances are then trained again, so rounding is no reason: it already differs
/// between processors, whose instances a store does mix.
inline constexpr int numerics_version = 2;

/// Returns 0 if this LibTorch lacks CUDA. The first call loads CUDA, and must precede any other
/// thread and any computation.
std::size_t gpu_count();

struct Device {
  bool cuda = false;
  int index = 0;
  /// If set, only LibTorch's own operations run, on one instance at a time. The other paths are
  /// tested against this one.
  bool general_path = false;
  /// Takes the GPU's code path (stacks and resident data) on the CPU, so that it can be tested.
  bool gpu_path = false;

  /// Parses "cpu", "cuda" or "cuda:N". Throws InputError for other text or a missing device.
  static Device parse(std::string_view text);
  /// Like parse(), but does not look for the device, which may be on another machine.
  static Device named(std::string_view text);

  std::string kind() const { return cuda ? "cuda" : "cpu"; }
  bool uses_cpu_kernels() const { return !cuda && !general_path && !gpu_path; }
  bool uses_gpu_path() const { return (cuda || gpu_path) && !general_path; }
};

}  // namespace deepassay::engine
