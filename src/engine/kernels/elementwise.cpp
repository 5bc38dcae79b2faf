#include "engine/kernels/elementwise.hpp"

#include <algorithm>

#include "core/platform.hpp"

namespace deepassay::engine {

DEEPASSAY_VECTORIZED
void drop_out(const DropoutDraw& draw, std::span<float> values) {
  const auto [offset, salt, dropped_below, scale] = draw;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint32_t bits = (offset + static_cast<std::uint32_t>(i)) * DropoutDraw::spreader;
    bits = (bits ^ (bits >> 16U) ^ salt) * DropoutDraw::first_mixer;
    bits = (bits ^ (bits >> 13U)) * DropoutDraw::second_mixer;
    values[i] *= (bits ^ (bits >> 16U)) < dropped_below ? 0 : scale;
  }
}

// NaN is passed through, so that divergence can be detected.
DEEPASSAY_VECTORIZED
void rectify(std::span<float> values) {
  for (float& value : values) value = value < 0 ? 0 : value;
}

DEEPASSAY_VECTORIZED
void rectify_gradient(std::span<const float> results, std::span<float> gradient) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const float incoming = gradient[i];
    gradient[i] = results[i] <= 0 ? 0 : incoming;
  }
}

DEEPASSAY_VECTORIZED
std::size_t count_zeros(std::span<const float> values) {
  return static_cast<std::size_t>(std::ranges::count(values, 0.0F));
}

}  // namespace deepassay::engine
