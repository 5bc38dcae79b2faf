#include "methods/assertions/judgement.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay::assertions {
namespace {

bool beats_all_healthy(const Family& metric, const std::optional<Limit>& limit, double value) {
  return limit && metric.error_of(value) < std::min(metric.error_of(limit->healthy[0]),
                                                    metric.error_of(limit->healthy[1]));
}

}  // namespace

void JudgedAssertion::declare(Fields& fields) {
  fields("name", name, "The measure, as in acceptance.json");
  fields("value", value, "The model's");
  fields("limit", limit, "The worst value that passes");
  fields("passed", passed, "Whether the value is within the limit, or is excused");
  fields("lower_is_better", lower_is_better, "The measure's direction");
  fields("healthy", healthy, "The least and the largest value of a healthy run");
  fields("excused", is_excused,
         "Whether it is beyond the limit, but the model beats every healthy run in the metric");
}

std::string JudgedAssertion::words() const {
  // Enough digits are shown to tell the value from the healthy ones.
  int digits = 3;
  const auto text = [&](double number) { return fmt::format("{:.{}g}", number, digits); };
  while (digits < 9 && text(value) == text(healthy[lower_is_better ? 1 : 0])) ++digits;
  const std::string range = text(healthy[0]) == text(healthy[1])
                                ? text(healthy[0])
                                : text(healthy[0]) + " to " + text(healthy[1]);
  const bool is_of_part = name.find("'s ") != std::string::npos;
  const std::string subject =
      is_of_part ? static_cast<char>(std::toupper(name[0])) + name.substr(1) : "The " + name;
  return fmt::format("{} is {}; healthy runs have {}.", subject, text(value), range);
}

std::vector<JudgedAssertion> judge_run(std::span<const Family> families, const Limits& limits,
                                       const Measured& run) {
  const bool is_better = beats_all_healthy(families[0], limits[0][0], run[0][0]);
  const auto is_missing = [](const std::vector<double>& values) { return std::isnan(values[0]); };
  const bool is_broken = std::ranges::all_of(run, is_missing);
  std::vector<JudgedAssertion> all;
  for (std::size_t index = 0; index < families.size(); ++index) {
    const Family& family = families[index];
    for (std::size_t part = 0; part < family.parts.size(); ++part) {
      const std::optional<Limit>& limit = limits[index][part];
      const double value = run[index][part];
      if (!limit || (std::isnan(value) && !is_broken)) continue;
      const bool holds = family.lower_is_better ? value <= limit->value : value >= limit->value;
      const bool is_excused = !holds && is_better && family.is_secondary;
      all.push_back({family.parts[part], value, limit->value, holds || is_excused,
                     family.lower_is_better, limit->healthy, is_excused});
    }
  }
  return all;
}

bool passes_all(std::span<const JudgedAssertion> judged) {
  return std::ranges::all_of(judged, &JudgedAssertion::passed);
}

}  // namespace deepassay::assertions
