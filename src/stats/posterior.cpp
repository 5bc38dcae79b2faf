#include "stats/posterior.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "stats/describe.hpp"

namespace deepassay::stats {
namespace {

Beta match_moments(std::span<const int> counts, std::size_t tests) {
  std::vector<double> means;
  std::vector<double> variances;
  for (const int kills : counts) {
    means.push_back(bag_posterior(kills, tests).mean());
    variances.push_back(bag_posterior(kills, tests).variance());
  }
  return Beta::from_moments(mean(means),
                            mean(variances) + std::pow(population_deviation(means), 2));
}

Beta fit_on_grid(std::span<const int> counts, std::size_t tests, double step) {
  std::vector<double> points(static_cast<std::size_t>(std::round(1 / step)));
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i] = 1e-8 + (static_cast<double>(i) * step);
  const double kills = mean(std::vector<double>(counts.begin(), counts.end()));
  return fit_densities(points, bagged_densities(counts, tests, points),
                       {kills + 1, static_cast<double>(tests) - kills + 1});
}

}  // namespace

Beta bag_posterior(int kills, std::size_t tests) {
  return {kills + 1.0, static_cast<double>(tests) - kills + 1};
}

std::vector<double> bagged_densities(std::span<const int> counts, std::size_t tests,
                                     std::span<const double> points) {
  std::map<int, double> fractions;
  for (const int kills : counts) fractions[kills] += 1 / static_cast<double>(counts.size());
  std::vector<double> sum(points.size());
  for (const auto& [kills, fraction] : fractions) {
    const std::vector<double> own = bag_posterior(kills, tests).densities(points);
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += fraction * own[i];
  }
  return sum;
}

Beta fit_posterior(std::span<const int> counts, const Resampling& design, double grid_step) {
  return design.rule.conventions.posterior_fit_on_grid
             ? fit_on_grid(counts, design.tests, grid_step)
             : match_moments(counts, design.tests);
}

std::string_view name_of(Likelihood likelihood) {
  if (likelihood == Likelihood::inconclusive) return "inconclusive";
  return likelihood == Likelihood::likely_killed ? "likely_killed" : "likely_not_killed";
}

RatioBands RatioBands::of(const std::vector<double>& limits) {
  if (limits.size() != 2 && limits.size() != 8) {
    throw InputError(
        "give the 2 ratios between which the verdict is inconclusive, or a scale of 8, "
        "not {}",
        limits.size());
  }
  const std::size_t half = limits.size() / 2;
  if (!all_finite(limits) || limits[0] <= 0 || limits[half - 1] > 1 || limits[half] < 1 ||
      !std::ranges::is_sorted(limits)) {
    throw InputError("the ratios must rise from above 0, half of them up to 1 and half from 1");
  }
  return half == 1 ? RatioBands{limits[0], limits[1], {}, false}
                   : RatioBands{limits[1], limits[6], limits, false};
}

Likelihood RatioBands::verdict(double ratio) const {
  if (ratio < low) return Likelihood::likely_not_killed;
  return ratio > high ? Likelihood::likely_killed : Likelihood::inconclusive;
}

std::optional<std::string_view> RatioBands::evidence(double ratio) const {
  if (scale.empty()) return std::nullopt;
  constexpr std::array words{"negligible", "weak", "medium", "strong", "very_strong"};
  std::size_t passed = 0;
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (i < scale.size() / 2 ? ratio < scale[i] : ratio > scale[i]) ++passed;
  }
  return words.at(passed);
}

Posterior Posterior::of(std::vector<int> counts, const Resampling& design) {
  const Beta fit = fit_posterior(counts, design, 0.001);
  return {std::move(counts), fit, hellinger_distance(fit, bag_posterior(0, design.tests)),
          hellinger_distance(fit, bag_posterior(static_cast<int>(design.tests), design.tests))};
}

Likelihood Posterior::verdict(const RatioBands& bands) const {
  const Interval interval = fit.normal_interval();
  const bool is_wide = interval.low < 0.5 && interval.high > 0.5;
  return is_wide && bands.distrusts_wide ? Likelihood::inconclusive : bands.verdict(ratio());
}

std::optional<std::string> small_pool_warning(std::size_t pool, std::size_t instances) {
  // Tests on a pool that is not several times their size keep drawing the same instances.
  const std::size_t trusted = std::max<std::size_t>(50, 5 * instances);
  if (pool >= trusted) return std::nullopt;
  return fmt::format(
      "a pool of {} instances is too small to trust: another pool could give quite different kill "
      "probabilities. For tests on {} instances, use at least {}",
      pool, instances, trusted);
}

}  // namespace deepassay::stats
