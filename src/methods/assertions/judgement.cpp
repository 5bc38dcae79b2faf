#include "methods/assertions/judgement.hpp"

#include <algorithm>
#include <cmath>

namespace deepassay::assertions {
namespace {

double best_error(const Family& family, const Limit& limit) {
  return std::min(family.error_of(limit.healthy[0]), family.error_of(limit.healthy[1]));
}

/// A lucky seed may pass the best healthy run, but not by a quarter of their range and one input.
bool beats_all_healthy(const Family& metric, const std::optional<Limit>& limit, double value) {
  if (!limit) return false;
  const double step = metric.steps.empty() ? 0 : metric.steps[0];
  const double margin = std::max((limit->healthy[1] - limit->healthy[0]) / 4, step);
  return metric.error_of(value) < best_error(metric, *limit) - margin;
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
         "Whether it is beyond the limit, but the model is clearly better in the metric");
}

bool JudgedAssertion::is_worse_than_healthy() const {
  return lower_is_better ? !(value <= healthy[1]) : !(value >= healthy[0]);
}

std::string JudgedAssertion::words() const {
  // Enough digits are shown to tell the value from the healthy ones.
  int digits = 3;
  const auto text = [&](double number) { return fmt::format("{:.{}g}", number, digits); };
  while (digits < 9 &&
         (text(value) == text(healthy[lower_is_better ? 1 : 0]) || text(value) == text(limit)) &&
         value != limit)
    ++digits;
  const std::string range = text(healthy[0]) == text(healthy[1])
                                ? text(healthy[0])
                                : text(healthy[0]) + " to " + text(healthy[1]);
  const bool is_of_part = name.find("'s ") != std::string::npos;
  const std::string subject =
      is_of_part ? static_cast<char>(std::toupper(name[0])) + name.substr(1) : "The " + name;
  return fmt::format("{} is {}; healthy runs have {}, and the limit is {}.", subject, text(value),
                     range, format_number(limit));
}

std::vector<JudgedAssertion> judge_run(std::span<const Family> families, const Limits& limits,
                                       const Measured& run, bool may_excuse) {
  const bool is_better = may_excuse && beats_all_healthy(families[0], limits[0][0], run[0][0]);
  std::vector<JudgedAssertion> all;
  for (std::size_t index = 0; index < families.size(); ++index) {
    const Family& family = families[index];
    for (std::size_t part = 0; part < family.parts.size(); ++part) {
      const std::optional<Limit>& limit = limits[index][part];
      const double value = run[index][part];
      if (!limit || (std::isnan(value) && family.may_be_unknown)) continue;
      const bool holds = family.lower_is_better ? value <= limit->value : value >= limit->value;
      // A limit that healthy runs break was set by hand, and so is meant for every model.
      const bool is_by_hand = family.lower_is_better ? limit->value < limit->healthy[1]
                                                     : limit->value > limit->healthy[0];
      const bool is_excused =
          !holds && is_better && family.is_secondary && !is_by_hand && !std::isnan(value);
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
