#include "core/resample.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay {
namespace {

double keys_kernel(double distance, double a) {
  if (distance <= 1) return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  return distance < 2 ? a * (((((distance - 5) * distance) + 8) * distance) - 4) : 0;
}

}  // namespace

std::vector<Tap> Interpolation::at(double position, std::int64_t length) const {
  const double reach = (cubic ? 2 : 1) * widening;
  std::vector<Tap> taps;
  double sum = 0;
  for (auto index = static_cast<std::int64_t>(std::ceil(position - reach));
       static_cast<double>(index) <= position + reach; ++index) {
    const double distance = std::abs(static_cast<double>(index) - position) / widening;
    const double weight = cubic ? keys_kernel(distance, cubic_coefficient) : 1 - distance;
    if (weight == 0 || (exclude_outside && (index < 0 || index >= length))) continue;
    taps.push_back({std::clamp<std::int64_t>(index, 0, length - 1), static_cast<float>(weight)});
    sum += weight;
  }
  for (Tap& tap : taps) tap.weight = static_cast<float>(tap.weight / sum);
  return taps;
}

Taps resize_taps(std::int64_t from, std::int64_t to, ResizeMethod method) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  Interpolation interpolation;
  if (method == ResizeMethod::antialias) {
    interpolation = {.widening = std::max(1.0, step), .exclude_outside = true};
  }
  Taps taps;
  for (std::int64_t index = 0; index < to; ++index) {
    const auto place = static_cast<double>(index);
    if (method == ResizeMethod::nearest) {
      taps.push_back({{((2 * index) + 1) * from / (2 * to), 1}});
    } else if (method == ResizeMethod::bilinear_from_corner) {
      taps.push_back(interpolation.at(place * step, from));
    } else {
      taps.push_back(interpolation.at(((place + 0.5) * step) - 0.5, from));
    }
  }
  return taps;
}

}  // namespace deepassay
