#pragma once

#include <cstdint>

#include "project/program/program.hpp"

namespace deepassay {

/// A job's part of the GPUs' memory, which is held as long as this object lives.
///
/// Its size comes from the peak that the script's survey saw. A script that used no GPU gets none,
/// and never waits.
class GpuShare {
 public:
  enum class Kind : std::uint8_t {
    /// The job waits until its part is free.
    shared,
    /// The job waits until it has a GPU to itself.
    alone,
    /// The job lives for long and others depend on it, so it neither waits nor makes others wait.
    uncounted
  };

  /// Throws Interrupted on a stop request.
  GpuShare(const Program& program, Kind kind);
  ~GpuShare();
  GpuShare(const GpuShare&) = delete;
  GpuShare& operator=(const GpuShare&) = delete;

  /// The job's CUDA_VISIBLE_DEVICES, or nothing if it keeps the one that it would have had.
  const std::optional<std::string>& visible() const { return visible_; }

 private:
  std::optional<std::string> visible_;
  Names held_;
  double bytes_ = 0;
};

/// Returns how many of the program's jobs the GPUs hold at once, or nothing if they set no limit.
std::optional<int> gpu_capacity(const Program& program);

/// Whether a failed job's output says that a GPU had no memory left.
bool ran_out_of_gpu_memory(std::string_view output);

}  // namespace deepassay
