#include "stats/early_stopping.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::stats {
namespace {

// Symmetric thresholds err mostly towards killing. In simulation, these keep false kills at the
// level of the full test.
constexpr double sure_kill = 0.99;
constexpr double sure_survival = 0.10;

}  // namespace

double kill_probability(std::span<const double> original, std::span<const double> mutant_so_far,
                        const KillRule& rule) {
  if (!all_finite(mutant_so_far)) return 1;
  const auto all = static_cast<double>(original.size());
  const auto seen = static_cast<double>(mutant_so_far.size());
  // The originals' variance is a prior for the mutant's, with the weight of this many instances.
  // A few steady the first estimates, and the mutant's own instances soon outweigh them.
  constexpr double borrowed = 4;
  const double squares = seen > 1 ? (seen - 1) * sample_variance(mutant_so_far) : 0;
  const double freedom = seen - 1 + borrowed;
  const double variance = ((borrowed * sample_variance(original)) + squares) / freedom;
  if (variance == 0) {
    const double gap = original[0] - mutant_so_far[0];
    return gap != 0 && rule.kills_toward(gap) ? 1 : 0;
  }
  // The final difference of means has Student's predictive distribution, if the metric is about
  // normal. One late instance that collapses can therefore undo a predicted kill.
  const double gap = mean(original) - mean(mutant_so_far);
  const double scale = std::sqrt(variance * (all - seen) / (all * seen));
  const double final_variance = (squares + ((all - seen) * variance)) / (all - 1);
  const double needed = critical_effect({rule.test}, original.size(), original.size()) *
                        std::sqrt((sample_variance(original) + final_variance) / 2);
  double probability = 0;
  for (const double sign : {1, -1}) {
    if (rule.kills_toward(sign))
      probability += student_cdf(((sign * gap) - needed) / scale, freedom);
  }
  return probability;
}

std::optional<bool> predicted_kill(double probability) {
  if (probability >= sure_kill) return true;
  return probability <= sure_survival ? std::optional(false) : std::nullopt;
}

double distance_to_prediction(double probability) {
  const auto log_odds = [](double p) { return std::log(p / (1 - p)); };
  return std::min(log_odds(sure_kill) - log_odds(probability),
                  log_odds(probability) - log_odds(sure_survival));
}

std::array<std::size_t, 2> kill_count_interval(std::span<const double> probabilities) {
  constexpr double tail = 0.025;
  std::vector<double> chances{1};
  for (const double probability : probabilities) {
    chances.push_back(0);
    for (std::size_t count = chances.size() - 1; count > 0; --count)
      chances[count] += probability * (chances[count - 1] - chances[count]);
    chances[0] *= 1 - probability;
  }
  std::partial_sum(chances.begin(), chances.end(), chances.begin());
  const auto first_above = [&](double fraction) {
    return static_cast<std::size_t>(std::ranges::upper_bound(chances, fraction) - chances.begin());
  };
  return {first_above(tail), first_above(1 - tail)};
}

}  // namespace deepassay::stats
