// These functions format numbers for documents. A missing number or a NaN is written as "-".
#pragma once

#include <optional>
#include <string>

namespace deepassay::report {

/// Writes four significant digits.
std::string format_metric(std::optional<double> number);
/// Writes two decimals.
std::string format_score(std::optional<double> score);
std::string format_p(std::optional<double> p);
/// Writes three decimals, or "> 100" for a ratio above 100.
std::string format_ratio(double ratio);
/// 0.256 is "26%", or "25.6%" with one decimal.
std::string format_percent(std::optional<double> fraction, int decimals = 0);

}  // namespace deepassay::report
