#pragma once

#include "engine/device.hpp"

namespace deepassay {

// Found before any test runs: once LibTorch has computed without CUDA, it never sees a card.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
inline const bool has_card = engine::cuda_cards() > 0;

}  // namespace deepassay
