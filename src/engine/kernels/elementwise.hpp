#pragma once

#include <cstdint>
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

void rectify(std::span<float> values);

/// Zeroes the gradient where a ReLU's result was 0.
void rectify_gradient(std::span<const float> results, std::span<float> gradient);

std::size_t count_zeros(std::span<const float> values);

}  // namespace deepassay::engine
