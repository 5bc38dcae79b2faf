#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>

#include "engine/kernels/elementwise.hpp"
#include "engine/kernels/lanes.hpp"

// Arithmetic on whole vectors. Only the kernels include this, since they alone are compiled for
// passing vectors by value.
namespace deepassay::engine {

inline Floats vector_at(const float* from) {
  Floats values;
  load(values, from);
  return values;
}

inline Floats filled(float value) { return value - Floats{}; }

inline void add_to(float* to, const Floats& values) { store(to, vector_at(to) + values); }

inline float sum_of_lanes(const Floats& v) {
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

inline float largest_lane(const Floats& v) {
  const float even = std::max({v[0], v[2], v[4], v[6]});
  const float odd = std::max({v[1], v[3], v[5], v[7]});
  return std::max(even, odd);
}

/// Calls `visit` with the start of each vector in `count` floats, and with a function that takes
/// two vectors and returns the first, but with the second's lanes past the end.
template <class Visit>
void for_each_vector(std::size_t count, const Visit& visit) {
  std::size_t at = 0;
  for (; at + lanes <= count; at += lanes)
    visit(at, [](const Floats& inside, const Floats& /*outside*/) { return inside; });
  if (at == count) return;
  const auto left = static_cast<float>(count - at);
  visit(at, [left](const Floats& inside, const Floats& outside) {
    return Floats{0, 1, 2, 3, 4, 5, 6, 7} < left ? inside : outside;
  });
}

/// e^x is power * (1 + rest), where the power is one of 2.
struct SplitExponential {
  Floats power;
  Floats rest;

  /// The argument is clamped to where the result is a normal float. NaN stays NaN.
  explicit SplitExponential(Floats x) {
    x = x < -87.0F ? filled(-87) : x;
    x = x > 87.0F ? filled(87) : x;
    // Adding this constant rounds to a whole number, and leaves its biased value in the last bits.
    constexpr float rounder = 0x1.8p23F + 127;
    const Floats rounded = (x * std::numbers::log2e_v<float>)+rounder;
    power = std::bit_cast<Floats>(std::bit_cast<Bits>(rounded) << 23U);
    // ln 2 has two parts, of which the first has so few bits that its product is exact.
    constexpr float coarse = 355.0F / 512;
    constexpr auto fine = static_cast<float>(std::numbers::ln2 - coarse);
    const Floats whole = rounded - rounder;
    const Floats r = (x - (whole * coarse)) - (whole * fine);
    // As |r| is at most 0.35, Taylor's series to the seventh power errs by less than 1e-8.
    const Floats square = r * r;
    const Floats high = ((1.0F / 720) + (r * (1.0F / 5040)));
    const Floats middle = (1.0F / 24) + (r * (1.0F / 120)) + (square * high);
    rest = r + (square * (0.5F + (r * (1.0F / 6)) + (square * middle)));
  }

 private:
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Floats))));
};

inline Floats exp_of(const Floats& x) {
  const SplitExponential e(x);
  return e.power + (e.power * e.rest);
}

inline Floats sigmoid_of(const Floats& x) { return 1.0F / (1.0F + exp_of(-x)); }

/// This goes through e^2x - 1, so that it stays precise near 0.
inline Floats tanh_of(const Floats& x) {
  const SplitExponential e(x + x);
  const Floats above_one = (e.power - 1.0F) + (e.power * e.rest);
  return above_one / (above_one + 2.0F);
}

/// Make this outside a loop, since GCC would otherwise build its vectors lane by lane in each turn.
class Clamp {
 public:
  explicit Clamp(const Bounds& bounds) {
    std::array<float, lanes> each{};
    each.fill(bounds.low);
    load(low_, each.data());
    each.fill(bounds.high);
    load(high_, each.data());
  }

  /// Returns the values within the bounds. NaN passes, so that divergence can be detected.
  Floats operator()(Floats values) const {
    values = low_ > values ? low_ : values;
    return high_ < values ? high_ : values;
  }

  /// Returns the gradient where a result lies strictly within the bounds, and 0 elsewhere.
  Floats pass(Floats gradient, const Floats& results) const {
    gradient = results <= low_ ? Floats{} : gradient;
    return results >= high_ ? Floats{} : gradient;
  }

 private:
  Floats low_;
  Floats high_;
};

}  // namespace deepassay::engine
