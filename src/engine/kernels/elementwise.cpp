#include "engine/kernels/elementwise.hpp"

#include <algorithm>

#include "core/platform.hpp"
#include "engine/kernels/vectors.hpp"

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

DEEPASSAY_VECTORIZED
void clamped_sum(std::span<const float> first, std::span<const float> second, Bounds bounds,
                 std::span<float> result) {
  const Clamp clamp(bounds);
  for (std::size_t at = 0; at < first.size(); at += lanes) {
    Floats sum = vector_at(&first[at]);
    if (!second.empty()) sum += vector_at(&second[at]);
    store(&result[at], clamp(sum));
  }
}

DEEPASSAY_VECTORIZED
void clamp_gradient(std::span<const float> results, std::span<const float> gradient, Bounds bounds,
                    std::span<float> passed) {
  const Clamp clamp(bounds);
  for (std::size_t at = 0; at < results.size(); at += lanes)
    store(&passed[at], clamp.pass(vector_at(&gradient[at]), vector_at(&results[at])));
}

DEEPASSAY_VECTORIZED
void add_scaled(std::span<const float> values, float factor, std::span<float> sums) {
  for (std::size_t i = 0; i < values.size(); ++i) sums[i] += values[i] * factor;
}

DEEPASSAY_VECTORIZED
std::size_t count_zeros(std::span<const float> values) {
  return static_cast<std::size_t>(std::ranges::count(values, 0.0F));
}

}  // namespace deepassay::engine
