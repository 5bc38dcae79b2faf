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
PowerSums power_sums(std::span<const float> values) {
  PowerSums totals;
  // Sums of floats lose precision as they grow, so they move to doubles in blocks.
  constexpr std::size_t block = 64 * lanes;
  for (std::size_t start = 0; start < values.size(); start += block) {
    Floats magnitudes{};
    Floats squares{};
    for_each_vector(std::min(block, values.size() - start),
                    [&](std::size_t at, const auto& inside) {
                      const Floats value = inside(vector_at(&values[start + at]), Floats{});
                      magnitudes += value < 0 ? -value : value;
                      squares += value * value;
                    });
    totals.magnitudes += sum_of_lanes(magnitudes);
    totals.squares += sum_of_lanes(squares);
  }
  return totals;
}

DEEPASSAY_VECTORIZED
void add_penalty_gradient(std::span<const float> values, float l1, float l2,
                          std::span<float> sums) {
  for (std::size_t i = 0; i < values.size(); ++i)
    sums[i] += (values[i] == 0 ? 0 : std::copysign(l1, values[i])) + (2 * l2 * values[i]);
}

}  // namespace deepassay::engine
