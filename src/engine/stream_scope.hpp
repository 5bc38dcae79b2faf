#pragma once

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "engine/device.hpp"

namespace deepassay::engine {

/// Gives the calling thread a CUDA stream of its own while it lives, so that the kernels of several
/// jobs overlap and one job's wait does not stop the others. Tensors that are made within the scope
/// may leave it only through a copy that waits.
class StreamScope {
 public:
  explicit StreamScope(const Device& device) {
    if (!device.cuda) return;
    guard_.reset_stream(
        c10::impl::VirtualGuardImpl(c10::kCUDA)
            .getStreamFromGlobalPool({c10::kCUDA, static_cast<c10::DeviceIndex>(device.index)}));
  }

 private:
  c10::OptionalStreamGuard guard_;
};

}  // namespace deepassay::engine
