#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

namespace deepassay::engine {

/// Decides which values a dropout layer drops in one step by hashing their positions. Unlike a
/// sequential generator, a hash vectorises and gives the same mask however a batch is split.
struct DropoutDraw {
  std::uint32_t offset;
  std::uint32_t salt;
  std::uint32_t dropped_below;
  float scale;

  /// `first` is the position in the batch of the first value.
  DropoutDraw(std::uint64_t key, std::size_t first, double rate)
      : offset(static_cast<std::uint32_t>(key + first)),
        salt(static_cast<std::uint32_t>(key >> 32U)),
        dropped_below(static_cast<std::uint32_t>(rate * 0x1p32)),
        scale(static_cast<float>(1 / (1 - rate))) {}

  /// These are the golden-ratio hash multiplier and the two factors of MurmurHash3's finaliser.
  static constexpr std::uint32_t spreader = 0x9e3779b1U;
  static constexpr std::uint32_t first_mixer = 0x85ebca6bU;
  static constexpr std::uint32_t second_mixer = 0xc2b2ae35U;
};

/// Multiplies each value by 0 or by the scale.
void drop_out(const DropoutDraw& draw, std::span<float> values);

/// The bounds of a ReLU or a ReLU6. A bound that is NaN does not act, not even on infinities.
struct Bounds {
  float low = std::numeric_limits<float>::quiet_NaN();
  float high = std::numeric_limits<float>::quiet_NaN();

  bool any() const { return !std::isnan(low); }
};

// The arrays of the next two need `slack`, and the result may be one of the arguments.

/// Writes first + second within the bounds. `second` may be empty.
void clamped_sum(std::span<const float> first, std::span<const float> second, Bounds bounds,
                 std::span<float> result);
/// Passes the gradient where the results of clamped_sum() lie strictly within the bounds.
void clamp_gradient(std::span<const float> results, std::span<const float> gradient, Bounds bounds,
                    std::span<float> passed);

/// Adds each value times `factor` to its sum.
void add_scaled(std::span<const float> values, float factor, std::span<float> sums);

struct PowerSums {
  double magnitudes = 0;
  double squares = 0;
};

/// The values need `slack`.
PowerSums power_sums(std::span<const float> values);
/// Adds the gradient of l1 * |value| + l2 * value^2 to each value's sum.
void add_penalty_gradient(std::span<const float> values, float l1, float l2, std::span<float> sums);

}  // namespace deepassay::engine
