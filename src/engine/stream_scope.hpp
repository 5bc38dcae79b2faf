#pragma once

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <map>

#include "engine/device.hpp"

namespace deepassay::engine {

/// Moves the calling thread to its stream from LibTorch's pool while it lives, so that the kernels
/// of several jobs overlap and one job's wait does not stop the others. Tensors that are made
/// within the scope may leave it only through a copy that waits. A job waits once in each step to
/// read its loss, and once more for each embedding and each penalty.
class StreamScope {
 public:
  explicit StreamScope(const Device& device) {
    if (!device.cuda) return;
    // LibTorch caches memory and cuBLAS workspaces by stream, so a thread keeps to one.
    thread_local std::map<int, c10::Stream> streams;
    if (!streams.contains(device.index)) {
      streams.emplace(
          device.index,
          c10::impl::VirtualGuardImpl(c10::kCUDA)
              .getStreamFromGlobalPool({c10::kCUDA, static_cast<c10::DeviceIndex>(device.index)}));
    }
    guard_.reset_stream(streams.at(device.index));
  }

 private:
  c10::OptionalStreamGuard guard_;
};

}  // namespace deepassay::engine
