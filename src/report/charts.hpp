#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"

// Where things go in the page's SVG charts. The template draws them, and so escapes their text.
namespace deepassay::report {

std::vector<double> finite_values(const Json& numbers);

/// Maps a range of values, with a margin, onto pixels.
class Axis {
 public:
  Axis(double least, double most, double first_pixel, double last_pixel);

  double pixel(double value) const;
  /// Round values within the range, as {"x": pixel, "label": text}.
  Json ticks() const;

 private:
  double least_;
  double most_;
  double first_pixel_;
  double last_pixel_;
};

/// One row of instances for the original and for each of an operator's mutants, on one set.
Json operator_chart(const Json& result, const Json& entry, const std::string& set);

}  // namespace deepassay::report
