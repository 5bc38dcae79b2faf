// How documents write numbers. A missing number, or one that is NaN, is "-".
#pragma once

#include <optional>
#include <string>

namespace deepassay::report {

/// Four significant digits.
std::string format_metric(std::optional<double> number);
/// Two decimals.
std::string format_score(std::optional<double> score);
std::string format_p(std::optional<double> p);
/// Three decimals, or "> 100".
std::string format_ratio(double ratio);
/// 0.256 is "26%", or "25.6%" with one decimal.
std::string format_percent(std::optional<double> fraction, int decimals = 0);

}  // namespace deepassay::report
