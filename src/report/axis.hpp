#pragma once

#include <span>
#include <string>
#include <vector>

namespace deepassay::report {

std::vector<double> finite_values(std::span<const double> numbers);

/// Maps a range of values, with a margin, onto pixels.
class Axis {
 public:
  struct Tick {
    double pixel = 0;
    std::string label;
  };

  Axis(double least, double most, double first_pixel, double last_pixel);

  double pixel(double value) const;
  /// Returns ticks at round values within the range.
  std::vector<Tick> ticks() const;

 private:
  double least_;
  double most_;
  double first_pixel_;
  double last_pixel_;
};

}  // namespace deepassay::report
