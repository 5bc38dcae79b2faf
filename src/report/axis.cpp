#include "report/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace deepassay::report {

std::vector<double> finite_values(std::span<const double> numbers) {
  std::vector<double> values(numbers.begin(), numbers.end());
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return values;
}

Axis::Axis(double least, double most, double first_pixel, double last_pixel)
    : first_pixel_(first_pixel), last_pixel_(last_pixel) {
  const double margin = most > least ? (most - least) / 20 : std::max(std::abs(most), 1.0) / 100;
  least_ = least - margin;
  most_ = most + margin;
}

double Axis::pixel(double value) const {
  const double exact = std::lerp(first_pixel_, last_pixel_, (value - least_) / (most_ - least_));
  return std::round(10 * exact) / 10;
}

std::vector<Axis::Tick> Axis::ticks() const {
  // A few ticks are enough to read values off, and leave room for their labels on a small panel.
  constexpr int most_ticks = 7;
  const double least_step = (most_ - least_) / (most_ticks - 1);
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  double step = 10 * decade;
  for (const double factor : {5, 2, 1}) {
    if (factor * decade >= least_step) step = factor * decade;
  }
  std::vector<Tick> ticks;
  for (int i = 0; i < most_ticks; ++i) {
    const double value = (std::ceil(least_ / step) + i) * step;
    if (value <= most_) ticks.push_back({pixel(value), fmt::format("{:.7g}", value)});
  }
  return ticks;
}

}  // namespace deepassay::report
