#include "methods/assertions/healthy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "stats/describe.hpp"
#include "stats/distributions.hpp"
#include "stats/kill.hpp"

namespace deepassay::assertions {
namespace {

/// Runs that are all alike must still allow for another processor's rounding.
constexpr double least_deviation = 1e-3;

/// A new value lies this many deviations above the mean of `count` others with this probability.
double prediction_bound(double probability, double count, double freedom) {
  return stats::student_critical(2 * probability, freedom) * std::sqrt(1 + (1 / count));
}

/// Returns the decimals that show three digits of an error.
int decimals_for(double error) {
  constexpr int most = 12;
  return error == 0 ? 0
                    : std::min(most, 2 - static_cast<int>(std::floor(std::log10(std::abs(error)))));
}

/// Rounds an error to three digits with `round`, and returns the value that has that error.
template <class Round>
double readable(const Family& family, double error, const Round& round) {
  const int decimals = decimals_for(error);
  const double unit = std::pow(10.0, -decimals);
  return stats::round_decimals(family.error_of(round(error / unit) * unit), std::max(decimals, 0));
}

}  // namespace

void Notice::declare(Fields& fields) {
  fields("measure", measure, "Its name, as in acceptance.json");
  fields("healthy", healthy, "Its mean over the healthy runs");
  fields("mutant", mutant, "Its mean over the mutant's instances");
  fields("p", p, "Of a one-sided t-test, corrected for all measures that were tried");
}

HealthySpread::HealthySpread(const Family& family, std::size_t index,
                             std::span<const Measured> runs)
    : family_(family), index_(index), runs_(static_cast<double>(runs.size())) {
  std::vector<double> errors;
  for (std::size_t i = 0; i < family.parts.size(); ++i) {
    Part part{i};
    for (const Measured& run : runs) part.values.push_back(run[index][i]);
    if (!stats::all_finite(part.values)) continue;
    for (const double value : part.values) errors.push_back(family.error_of(value));
    parts_.push_back(std::move(part));
  }
  if (parts_.empty()) return;
  mean_error_ = stats::mean(errors);
  has_negative_errors_ = std::ranges::min(errors) < 0;
  for (Part& part : parts_) {
    for (const double value : part.values) part.scaled.push_back(scaled(value, part.index));
    part.mean = stats::mean(part.scaled);
    part.variance = stats::sample_variance(part.scaled);
    pooled_variance_ += part.variance / static_cast<double>(parts_.size());
  }
  if (parts_.size() > 1) borrowed_ = parts_.size() > many_parts ? 12 : 4;
}

/// An error near 0 varies by large factors. For counts, 3/8 of one is Anscombe's offset.
double HealthySpread::offset(std::size_t part) const {
  if (family_.scale == Family::Scale::logarithm) return std::max(mean_error_ / 10, 1e-12);
  return family_.steps.empty() ? 0 : 0.375 * family_.steps[part];
}

double HealthySpread::scaled(double value, std::size_t part) const {
  const double error = family_.error_of(value);
  if (has_negative_errors_) return error;
  const double shifted = std::max(error, 0.0) + offset(part);
  return family_.scale == Family::Scale::logarithm ? std::log(shifted) : std::sqrt(shifted);
}

double HealthySpread::unscaled(double value, std::size_t part) const {
  if (has_negative_errors_) return family_.error_of(value);
  const double shifted =
      family_.scale == Family::Scale::logarithm ? std::exp(value) : value * value;
  return family_.error_of(shifted - offset(part));
}

double HealthySpread::deviation(double variance, double freedom) const {
  const double mixed =
      ((freedom * variance) + (borrowed_ * pooled_variance_)) / (freedom + borrowed_);
  // A root keeps the unit of its error, so its least deviation is relative to that.
  const bool is_root = family_.scale == Family::Scale::root && !has_negative_errors_;
  return std::max(std::sqrt(mixed),
                  least_deviation * (is_root ? std::sqrt(mean_error_) + 1e-6 : 1));
}

// Bonferroni's bound trusts the normal curve far into its tail, where the classes of a large task
// have outliers. So each healthy run's worst part, measured against the other runs, sets a second
// bound.
double HealthySpread::critical_distance(double false_alarms) const {
  const double bonferroni = prediction_bound(false_alarms / static_cast<double>(parts_.size()),
                                             runs_, runs_ - 1 + borrowed_);
  if (parts_.size() == 1 || runs_ < 4) return bonferroni;
  std::vector<double> worst(parts_[0].scaled.size(), -std::numeric_limits<double>::infinity());
  for (const Part& part : parts_) {
    for (std::size_t run = 0; run < worst.size(); ++run) {
      const double distance = (part.scaled[run] - part.mean) * runs_ / (runs_ - 1);
      const double squares = (runs_ - 1) * (part.variance - (distance * distance / runs_));
      const double spread = deviation(std::max(squares, 0.0) / (runs_ - 2), runs_ - 2);
      worst[run] = std::max(worst[run], distance / spread);
    }
  }
  return std::max(bonferroni,
                  stats::mean(worst) + (prediction_bound(false_alarms, runs_, runs_ - 1) *
                                        std::sqrt(stats::sample_variance(worst))));
}

std::vector<std::optional<Limit>> HealthySpread::limits(double false_alarms) const {
  std::vector<std::optional<Limit>> all(family_.parts.size());
  if (parts_.empty()) return all;
  const double distance = critical_distance(false_alarms);
  const auto down = [](double value) { return std::floor(value + 1e-6); };
  const auto up = [](double value) { return std::ceil(value - 1e-6); };
  for (const Part& part : parts_) {
    const auto [least, largest] = std::ranges::minmax(part.values);
    const double bound = part.mean + (distance * deviation(part.variance, runs_ - 1));
    // One wrong input more than the worst healthy run had is never enough to fail.
    const double step = family_.steps.empty() ? 0 : family_.steps[part.index];
    const double worst = std::max(family_.error_of(least), family_.error_of(largest));
    const double error = std::max(family_.error_of(unscaled(bound, part.index)), worst + step);
    // The limit of a score may fall below 0, where no model could break it.
    const bool is_score = !family_.lower_is_better && family_.name != "r2";
    if (!std::isfinite(error) || (is_score && error >= 1)) continue;
    const double best = std::min(family_.error_of(least), family_.error_of(largest));
    std::array healthy{readable(family_, best, down), readable(family_, worst, up)};
    std::ranges::sort(healthy);
    all[part.index] = {
        readable(family_, error + (1e-4 * step), [](double value) { return std::ceil(value); }),
        healthy};
  }
  return all;
}

void HealthySpread::add_notices(std::span<const Measured> mutant,
                                std::vector<Notice>& notices) const {
  const auto count = static_cast<double>(mutant.size());
  for (const Part& part : parts_) {
    std::vector<double> values;
    std::vector<double> own;
    for (const Measured& run : mutant) {
      values.push_back(run[index_][part.index]);
      own.push_back(scaled(values.back(), part.index));
    }
    if (!stats::all_finite(values)) continue;
    // A few instances may look steadier than they are, so they vary at least as healthy runs do.
    const double healthy = std::pow(deviation(part.variance, runs_ - 1), 2);
    const double variance = std::max(healthy, count > 1 ? stats::sample_variance(own) : 0);
    const double gap = stats::mean(own) - part.mean;
    const double t = gap / std::sqrt((healthy / runs_) + (variance / count));
    const double p =
        stats::student_cdf(-t, runs_ - 1) * static_cast<double>(parts_.size()) / family_.share;
    if (p < stats::significance_level && gap >= stats::least_effect_size * std::sqrt(healthy))
      notices.push_back(
          {family_.parts[part.index], stats::mean(part.values), stats::mean(values), p});
  }
}

std::vector<HealthySpread> spreads_of(std::span<const Family> families,
                                      std::span<const Measured> healthy) {
  std::vector<HealthySpread> all;
  all.reserve(families.size());
  for (const Family& family : families) all.emplace_back(family, all.size(), healthy);
  return all;
}

Limits limits_for(std::span<const Family> families, std::span<const HealthySpread> spreads,
                  double false_alarms) {
  // Limits for the rate itself would hold it only on average over campaigns. Those of one campaign
  // rest on a few dozen runs, and a third of them would exceed it.
  constexpr double margin = 0.5;
  Limits all;
  for (std::size_t i = 0; i < families.size(); ++i)
    all.push_back(spreads[i].limits(margin * false_alarms * families[i].share));
  return all;
}

std::vector<Notice> notices_of(std::span<const HealthySpread> spreads,
                               std::span<const Measured> mutant) {
  std::vector<Notice> all;
  for (const HealthySpread& spread : spreads) spread.add_notices(mutant, all);
  std::ranges::stable_sort(all, {}, &Notice::p);
  return all;
}

}  // namespace deepassay::assertions
