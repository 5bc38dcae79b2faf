#pragma once

#include <array>
#include <cstdint>

#include "core/random.hpp"
#include "data/sample_space.hpp"

namespace deepassay::generation {

enum class Adjustment : std::uint8_t {
  exposure,
  contrast,
  warmth,
  blur,
  noise,
  rotation,
  zoom,
  across,
  down
};

/// The amount of each adjustment, where 0 leaves the image alone and -1 and 1 are the usual bounds.
/// Blur below 0 sharpens.
using Retouch = std::array<double, 9>;

/// Pixels are bytes of [rows, columns, channels]. `grain` fixes the pattern of the noise.
std::vector<std::uint8_t> retouch(const Picture& picture, std::span<const std::uint8_t> pixels,
                                  const Retouch& amounts, Stream grain);

/// All measures but `clipped` are on the scale of 0 to 255.
struct PhotoMeasures {
  /// Brightness and contrast are the mean and the standard deviation of the luma.
  double brightness = 0;
  double contrast = 0;
  /// Sharpness is the root mean square of the luma's Laplacian.
  double sharpness = 0;
  /// Saturation is the mean difference between a pixel's largest and smallest channel.
  double saturation = 0;
  /// This fraction of the values is 0 or 255.
  double clipped = 0;
};

PhotoMeasures measure_photo(const Picture& picture, std::span<const std::uint8_t> pixels);

}  // namespace deepassay::generation
