#include "report/numbers.hpp"

#include <fmt/format.h>

#include <cmath>

namespace deepassay::report {

std::string format_metric(std::optional<double> number) {
  if (!number || std::isnan(*number)) return "-";
  const bool is_large = std::abs(*number) >= 1000 && std::abs(*number) < 1e9;
  return is_large ? fmt::format("{:.0f}", *number) : fmt::format("{:#.4g}", *number);
}

std::string format_score(std::optional<double> score) {
  return !score || std::isnan(*score) ? "-" : fmt::format("{:.2f}", *score);
}

std::string format_p(std::optional<double> p) {
  if (!p || std::isnan(*p)) return "-";
  return *p < 0.001 ? "< 0.001" : fmt::format("{:.3f}", *p);
}

std::string format_ratio(double ratio) {
  return ratio > 100 ? "> 100" : fmt::format("{:.3f}", ratio);
}

std::string format_percent(std::optional<double> fraction, int decimals) {
  if (!fraction || std::isnan(*fraction)) return "-";
  return fmt::format("{:.{}f}%", 100 * *fraction, decimals);
}

}  // namespace deepassay::report
