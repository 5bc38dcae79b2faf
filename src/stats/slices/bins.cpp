#include "stats/slices/bins.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

namespace deepassay::stats {
namespace {

constexpr std::size_t most_number_bins = 128;
constexpr std::size_t most_category_bins = 1000;
constexpr std::size_t least_category_rows = 5;
/// The edges are quantiles, which this many values tell well enough.
constexpr std::size_t most_sorted_values = 50'000;

}  // namespace

double roundest_between(double low, double high, std::span<const double> steps) {
  const auto multiple = [&](double numerator, double denominator) -> std::optional<double> {
    // Dividing last gives 0.3 and not 0.30000000000000004.
    const double value = std::floor(high * denominator / numerator) * numerator / denominator;
    return value > low && value <= high ? std::optional(value + 0.0) : std::nullopt;
  };
  for (const double step : steps) {
    if (const std::optional<double> value = multiple(step, 1)) return *value;
  }
  const auto largest = static_cast<int>(std::ceil(std::log10(std::max(-low, high))));
  for (int power = largest; power > largest - 15; --power) {
    const double numerator = std::pow(10.0, std::max(power, 0));
    const double denominator = std::pow(10.0, std::max(-power, 0));
    for (const double parts : {1.0, 2.0}) {
      if (const std::optional<double> value = multiple(numerator, parts * denominator))
        return *value;
    }
  }
  return high;
}

BinnedFeature bin_numbers(std::span<const double> values, std::span<const double> steps) {
  // An odd stride is less likely to fall in step with a pattern in the rows.
  const std::size_t stride = (values.size() / most_sorted_values) | 1U;
  std::vector<double> sorted;
  for (std::size_t row = 0; row < values.size(); row += stride) {
    if (!std::isnan(values[row])) sorted.push_back(values[row]);
  }
  std::ranges::sort(sorted);
  std::vector<double> marks;
  for (std::size_t i = 0; i < most_number_bins && !sorted.empty(); ++i)
    marks.push_back(sorted[((2 * i) + 1) * sorted.size() / (2 * most_number_bins)]);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  marks.erase(std::ranges::unique(marks).begin(), marks.end());
  if (sorted.size() <= most_number_bins) marks = sorted;

  BinnedFeature feature{.count = marks.size(), .is_ordered = true};
  for (std::size_t i = 1; i < marks.size(); ++i)
    feature.edges.push_back(roundest_between(marks[i - 1], marks[i], steps));
  feature.bins.reserve(values.size());
  for (const double value : values) {
    const auto bin = std::ranges::upper_bound(feature.edges, value) - feature.edges.begin();
    feature.bins.push_back(static_cast<std::uint16_t>(std::isnan(value) ? feature.count : bin));
  }
  return feature;
}

BinnedFeature bin_categories(std::span<const double> values) {
  std::unordered_map<double, std::size_t> rows_of;
  for (const double value : values) {
    if (!std::isnan(value)) ++rows_of[value];
  }
  BinnedFeature feature;
  for (const auto& [value, rows] : rows_of) {
    if (rows >= least_category_rows) feature.edges.push_back(value);
  }
  std::ranges::sort(feature.edges);
  std::ranges::stable_sort(feature.edges, std::greater<>(),
                           [&](double value) { return rows_of.at(value); });
  feature.count = std::min(feature.edges.size(), most_category_bins);
  feature.edges.resize(feature.count);
  std::ranges::sort(feature.edges);
  feature.bins.reserve(values.size());
  for (const double value : values) {
    const auto found = std::ranges::lower_bound(feature.edges, value);
    const bool has_bin = found != feature.edges.end() && *found == value;
    feature.bins.push_back(
        static_cast<std::uint16_t>(has_bin ? found - feature.edges.begin() : feature.count));
  }
  return feature;
}

std::vector<std::size_t> group_bins(const BinnedFeature& feature, std::size_t most) {
  std::vector<std::size_t> rows(feature.count + 1);
  for (const std::uint16_t bin : feature.bins) ++rows[bin];
  const std::size_t all = std::max<std::size_t>(1, feature.bins.size() - rows.back());
  const bool joins = feature.is_ordered && feature.count > most;
  std::vector<std::size_t> starts;
  std::optional<std::size_t> last_group;
  for (std::size_t bin = 0, before = 0; bin < feature.count; before += rows[bin++]) {
    // A bin goes by its middle, so that one value that most rows have gets a group of its own.
    const std::size_t group = joins ? most * ((2 * before) + rows[bin]) / (2 * all) : bin;
    if (std::exchange(last_group, group) != group) starts.push_back(bin);
  }
  starts.push_back(feature.count);
  return starts;
}

}  // namespace deepassay::stats
