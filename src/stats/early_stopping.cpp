#include "stats/early_stopping.hpp"

#include <cmath>

#include "stats/describe.hpp"
#include "stats/distributions.hpp"

namespace deepassay::stats {

double kill_probability(std::span<const double> original, std::span<const double> mutant_so_far,
                        const KillRule& rule) {
  if (!all_finite(mutant_so_far)) return 1;
  const auto all = static_cast<double>(original.size());
  const auto seen = static_cast<double>(mutant_so_far.size());
  // The originals' variance is a prior for the mutant's, with the weight of this many instances.
  // A few steady the first estimates, and the mutant's own instances soon outweigh them.
  constexpr double borrowed = 4;
  const double squares = (seen - 1) * sample_variance(mutant_so_far);
  const double freedom = seen - 1 + borrowed;
  const double variance = ((borrowed * sample_variance(original)) + squares) / freedom;
  if (variance == 0) {
    const double gap = original[0] - mutant_so_far[0];
    return gap != 0 && rule.kills_toward(gap) ? 1 : 0;
  }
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

// Symmetric thresholds err mostly towards killing. In simulation, 0.99 and 0.10 keep false kills at
// the level of the full test.
std::optional<bool> predicted_kill(double probability) {
  if (probability >= 0.99) return true;
  return probability <= 0.10 ? std::optional(false) : std::nullopt;
}

}  // namespace deepassay::stats
