#include "stats/kill.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "core/error.hpp"
#include "stats/describe.hpp"

namespace deepassay::stats {
namespace {

using Sample = std::span<const double>;

double size_of(Sample sample) { return static_cast<double>(sample.size()); }

double normal_two_tails(double z) { return std::erfc(std::abs(z) / std::numbers::sqrt2); }

double cohens_d(Sample original, Sample mutant) {
  const double pooled = (((size_of(original) - 1) * sample_variance(original)) +
                         ((size_of(mutant) - 1) * sample_variance(mutant))) /
                        (size_of(original) + size_of(mutant) - 2);
  if (pooled > 0) return (mean(original) - mean(mutant)) / std::sqrt(pooled);
  if (original[0] == mutant[0]) return 0;
  return std::copysign(std::numeric_limits<double>::infinity(), original[0] - mutant[0]);
}

/// The Wald test of a Gaussian GLM on a group indicator, in closed form.
double glm_p(double effect_size, double originals, double mutants) {
  return normal_two_tails(effect_size * std::sqrt(originals * mutants / (originals + mutants)));
}

/// The signed-rank test by its normal approximation, without continuity correction.
double wilcoxon_p(Sample original, Sample mutant) {
  if (original.size() != mutant.size()) {
    throw InputError("the Wilcoxon test pairs instances, but there are {} originals and {} mutants",
                     original.size(), mutant.size());
  }
  std::vector<double> sizes;
  std::vector<double> signs;
  for (std::size_t i = 0; i < original.size(); ++i) {
    if (original[i] == mutant[i]) continue;
    sizes.push_back(std::abs(original[i] - mutant[i]));
    signs.push_back(original[i] > mutant[i] ? 1 : -1);
  }
  if (sizes.empty()) return 1;
  // The variance of the signed sum is the sum of squared ranks, which includes the tie correction.
  const std::vector<double> ranks = average_ranks(sizes);
  double signed_sum = 0;
  double variance = 0;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    signed_sum += signs[i] * ranks[i];
    variance += ranks[i] * ranks[i];
  }
  return normal_two_tails(signed_sum / std::sqrt(variance));
}

}  // namespace

Verdict judge(Sample original, Sample mutant, const KillRule& rule) {
  if (original.size() < 2 || mutant.size() < 2) {
    throw InputError("a kill test needs at least 2 instances on each side, not {} and {}",
                     original.size(), mutant.size());
  }
  if (!all_finite(original)) throw InputError("a metric value of the original is not finite");
  if (!all_finite(mutant)) return {.p = 0, .killed = true, .diverged = true};

  Verdict verdict{.effect_size = cohens_d(original, mutant)};
  verdict.p = rule.test == Test::glm
                  ? glm_p(verdict.effect_size, size_of(original), size_of(mutant))
                  : wilcoxon_p(original, mutant);
  const bool rounds = rule.conventions.round_p && rule.test == Test::glm;
  const double compared_p = rounds ? round_decimals(verdict.p, 3) : verdict.p;
  const bool differs =
      compared_p < significance_level && std::abs(verdict.effect_size) >= least_effect_size;
  verdict.better = differs && (verdict.effect_size > 0) == rule.lower_is_better;
  verdict.killed = differs && (!verdict.better || rule.conventions.two_sided_kill);
  return verdict;
}

}  // namespace deepassay::stats
