#include "methods/generation/images/retouch.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

namespace deepassay::generation {
namespace {

using Plane = std::vector<float>;

double setting(const Retouch& amounts, Adjustment which) {
  return amounts[static_cast<std::size_t>(which)];
}

/// Rotates, zooms and shifts the image, bilinearly and with its edges repeated.
Plane posed(const Picture& picture, std::span<const std::uint8_t> pixels, const Retouch& amounts) {
  const std::complex<double> last(static_cast<double>(picture.columns - 1),
                                  static_cast<double>(picture.rows - 1));
  const std::complex<double> turn =
      std::polar(std::pow(1.1, -setting(amounts, Adjustment::zoom)),
                 setting(amounts, Adjustment::rotation) * std::numbers::pi / 18);
  const std::complex<double> shift(0.06 * setting(amounts, Adjustment::across) * last.real(),
                                   0.06 * setting(amounts, Adjustment::down) * last.imag());
  const std::size_t line = picture.columns * picture.channels;
  Plane values(pixels.size());
  for (std::size_t row = 0; row < picture.rows; ++row) {
    std::complex<double> source =
        ((std::complex<double>(0, static_cast<double>(row)) - (last / 2.0)) * turn) + (last / 2.0) +
        shift;
    for (std::size_t column = 0; column < picture.columns; ++column, source += turn) {
      const double x = std::clamp(source.real(), 0.0, last.real());
      const double y = std::clamp(source.imag(), 0.0, last.imag());
      const std::size_t left = std::min(static_cast<std::size_t>(x), picture.columns - 2);
      const std::size_t top = std::min(static_cast<std::size_t>(y), picture.rows - 2);
      const auto across = [&](std::size_t at) {
        return pixels[at] +
               ((x - static_cast<double>(left)) * (pixels[at + picture.channels] - pixels[at]));
      };
      for (std::size_t channel = 0; channel < picture.channels; ++channel) {
        const std::size_t at = (top * line) + (left * picture.channels) + channel;
        values[(row * line) + (column * picture.channels) + channel] = static_cast<float>(
            across(at) + ((y - static_cast<double>(top)) * (across(at + line) - across(at))));
      }
    }
  }
  return values;
}

/// Applies a Gaussian filter along the axis whose `length` positions lie `stride` apart.
Plane smoothed(const Plane& values, double deviation, std::size_t length, std::size_t stride) {
  const auto reach = static_cast<std::ptrdiff_t>(std::ceil(2.5 * deviation));
  Plane weights;
  for (std::ptrdiff_t offset = -reach; offset <= reach; ++offset)
    weights.push_back(
        static_cast<float>(std::exp(-std::pow(static_cast<double>(offset) / deviation, 2) / 2)));
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  Plane sums(values.size());
  for (std::size_t block = 0; block < values.size(); block += length * stride) {
    for (std::ptrdiff_t position = 0; std::cmp_less(position, length); ++position) {
      for (std::ptrdiff_t offset = -reach; offset <= reach; ++offset) {
        const std::size_t source = std::clamp<std::ptrdiff_t>(
            position + offset, 0, static_cast<std::ptrdiff_t>(length) - 1);
        const float weight = weights[offset + reach] / total;
        for (std::size_t i = 0; i < stride; ++i)
          sums[block + (position * stride) + i] += weight * values[block + (source * stride) + i];
      }
    }
  }
  return sums;
}

void blur(const Picture& picture, Plane& values, double amount) {
  if (std::abs(amount) < 0.01) return;
  const double deviation =
      std::abs(amount) *
      std::max(0.7, static_cast<double>(std::min(picture.rows, picture.columns)) / 100);
  const Plane soft = smoothed(smoothed(values, deviation, picture.columns, picture.channels),
                              deviation, picture.rows, picture.columns * picture.channels);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = amount > 0 ? soft[i] : values[i] + ((values[i] - soft[i]) / 2);
}

}  // namespace

std::vector<std::uint8_t> retouch(const Picture& picture, std::span<const std::uint8_t> pixels,
                                  const Retouch& amounts, Stream grain) {
  Plane values = posed(picture, pixels, amounts);
  blur(picture, values, setting(amounts, Adjustment::blur));
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  const double contrast = std::pow(1.35, setting(amounts, Adjustment::contrast));
  const double exposure = std::pow(1.35, setting(amounts, Adjustment::exposure));
  const double warmth =
      picture.channels == 3 ? std::pow(1.06, setting(amounts, Adjustment::warmth)) : 1;
  const std::array gains{exposure * warmth, exposure, exposure / warmth};
  // The noise is uniform, and its standard deviation is 6 grey levels at full strength.
  const double noise = 6 * std::numbers::sqrt3 * setting(amounts, Adjustment::noise);
  Random random(grain);
  std::vector<std::uint8_t> changed(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    double value = gains[i % picture.channels] * (mean + (contrast * (values[i] - mean)));
    if (noise != 0) value += random.between(-noise, noise);
    changed[i] = static_cast<std::uint8_t>(std::lrint(std::clamp(value, 0.0, 255.0)));
  }
  return changed;
}

PhotoMeasures measure_photo(const Picture& picture, std::span<const std::uint8_t> pixels) {
  std::vector<double> luma(picture.rows * picture.columns);
  const auto count = static_cast<double>(luma.size());
  PhotoMeasures measures;
  for (std::size_t i = 0; i < luma.size(); ++i) {
    const std::span<const std::uint8_t> own =
        pixels.subspan(i * picture.channels, picture.channels);
    luma[i] =
        own.size() == 1 ? own[0] : ((299 * own[0]) + (587 * own[1]) + (114 * own[2])) / 1000.0;
    measures.saturation += std::ranges::max(own) - std::ranges::min(own);
  }
  measures.saturation /= count;
  measures.brightness = std::accumulate(luma.begin(), luma.end(), 0.0) / count;
  for (const double value : luma)
    measures.contrast += (value - measures.brightness) * (value - measures.brightness);
  measures.contrast = std::sqrt(measures.contrast / count);
  for (std::size_t row = 1; row + 1 < picture.rows; ++row) {
    for (std::size_t i = (row * picture.columns) + 1; i + 1 < (row + 1) * picture.columns; ++i) {
      const double bend = luma[i - 1] + luma[i + 1] + luma[i - picture.columns] +
                          luma[i + picture.columns] - (4 * luma[i]);
      measures.sharpness += bend * bend;
    }
  }
  measures.sharpness = std::sqrt(measures.sharpness /
                                 static_cast<double>((picture.rows - 2) * (picture.columns - 2)));
  measures.clipped =
      static_cast<double>(std::ranges::count(pixels, 0) + std::ranges::count(pixels, 255)) /
      static_cast<double>(pixels.size());
  return measures;
}

}  // namespace deepassay::generation
