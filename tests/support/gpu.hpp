#pragma once

#include "engine/device.hpp"

namespace deepassay {

// Found before any test runs: once LibTorch has computed without CUDA, it never sees a GPU.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
inline const bool has_gpu = engine::gpu_count() > 0;

}  // namespace deepassay
