#include "report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/findings.hpp"

namespace deepassay::report {
namespace {

constexpr double row_height = 22;
constexpr double letter_width = 6.6;
constexpr std::size_t most_letters = 28;
constexpr double plot_right = 450;

struct Row {
  std::string label;
  std::string word;
  std::string tooltip;
  const Json* sample;
};

std::string row_label(const Json& mutant) {
  Names parts;
  for (const char* key : {"layer", "value"}) {
    if (!mutant.at(key).is_null()) parts.push_back(text_of(mutant.at(key)));
  }
  return parts.empty() ? "mutant" : join_words(parts, ": ");
}

Json place_row(const Row& row, const Axis& axis, double y) {
  Json dots = Json::array();
  for (const double value : finite_values(row.sample->at("values"))) {
    // Staggered, so that equal values do not hide each other.
    dots.push_back(
        {{"x", axis.pixel(value)}, {"y", y + (2 * (static_cast<double>(dots.size() % 5) - 2))}});
  }
  const double mean = number_from(row.sample->at("mean"));
  return {{"label", row.label},
          {"word", row.word},
          {"predicted", row.sample->value("predicted", false)},
          {"tooltip", row.tooltip},
          {"y", y},
          {"squeezed", row.label.size() > most_letters},
          {"dots", dots},
          {"has_mean", std::isfinite(mean)},
          {"mean", std::isfinite(mean) ? axis.pixel(mean) : 0}};
}

}  // namespace

std::vector<double> finite_values(const Json& numbers) {
  std::vector<double> values;
  for (const Json& value : numbers) {
    if (std::isfinite(number_from(value))) values.push_back(number_from(value));
  }
  return values;
}

Axis::Axis(double least, double most, double first_pixel, double last_pixel)
    : first_pixel_(first_pixel), last_pixel_(last_pixel) {
  const double margin = most > least ? (most - least) / 20 : std::max(std::abs(most), 1.0) / 100;
  least_ = least - margin;
  most_ = most + margin;
}

double Axis::pixel(double value) const {
  return std::round(10 *
                    std::lerp(first_pixel_, last_pixel_, (value - least_) / (most_ - least_))) /
         10;
}

Json Axis::ticks() const {
  constexpr int most_ticks = 7;
  const double least_step = (most_ - least_) / (most_ticks - 1);
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  double step = 10 * decade;
  for (const double factor : {5, 2, 1}) {
    if (factor * decade >= least_step) step = factor * decade;
  }
  Json ticks = Json::array();
  for (int i = 0; i < most_ticks; ++i) {
    const double value = (std::ceil(least_ / step) + i) * step;
    if (value <= most_)
      ticks.push_back({{"x", pixel(value)}, {"label", fmt::format("{:.7g}", value)}});
  }
  return ticks;
}

Json operator_chart(const Json& result, const Json& entry, const std::string& set) {
  const Json& original = result.at("sets").at(set).at("original");
  std::vector<Row> rows{
      {"original", "original", "mean " + format_metric(original.at("mean")), &original}};
  for (const Json& mutant : result.at("mutants")) {
    const Json& verdict = mutant.at("sets").at(set);
    if (mutant.at("operator") != entry.at("name") || verdict.at("killed").is_null()) continue;
    rows.push_back(
        {row_label(mutant) + text_of(entry.at("unit")), verdict_word(mutant, set),
         fmt::format("{}: mean {}, p {}, effect size {}", text_of(mutant.at("description")),
                     format_metric(verdict.at("mean")), format_p(verdict.at("p")),
                     format_score(verdict.at("effect_size"))),
         &verdict});
  }
  const double mean = number_from(original.at("mean"));
  const double deviation = number_from(original.at("deviation"));
  std::vector<double> shown{mean - deviation, mean + deviation};
  for (const Row& row : rows)
    std::ranges::copy(finite_values(row.sample->at("values")), std::back_inserter(shown));
  std::size_t letters = 0;
  for (const Row& row : rows) letters = std::min(most_letters, std::max(letters, row.label.size()));
  const double label_width = std::round(letter_width * static_cast<double>(letters));
  const Axis axis(std::ranges::min(shown), std::ranges::max(shown), label_width + 14, plot_right);

  Json placed = Json::array();
  std::string trend;
  for (const Row& row : rows) {
    const double y = row_height * (static_cast<double>(placed.size()) + 0.5);
    placed.push_back(place_row(row, axis, y));
    if (placed.back()["has_mean"] == true)
      trend += fmt::format("{},{} ", text_of(placed.back()["mean"]), y);
  }
  const double band_left = axis.pixel(mean - deviation);
  return {{"name", entry.at("name")},
          {"meaning", entry.at("meaning")},
          {"label_width", label_width},
          {"rows", placed},
          {"ticks", axis.ticks()},
          {"trend", entry.at("ordered") == true ? trend : ""},
          {"band_left", band_left},
          {"band_width", std::max(1.0, std::round(axis.pixel(mean + deviation) - band_left))},
          {"plot_height", row_height * static_cast<double>(rows.size())},
          {"reversed", !entry.at("sets").at(set).at("reversals").empty()}};
}

}  // namespace deepassay::report
