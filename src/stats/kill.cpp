#include "stats/kill.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "stats/describe.hpp"
#include "stats/distributions.hpp"
#include "stats/rank_tests.hpp"

namespace deepassay::stats {
namespace {

using Sample = std::span<const double>;

constexpr std::array test_names{"glm", "wilcoxon", "student", "paired"};

double size_of(Sample sample) { return static_cast<double>(sample.size()); }

double cohens_d(Sample original, Sample mutant) {
  const double pooled = (((size_of(original) - 1) * sample_variance(original)) +
                         ((size_of(mutant) - 1) * sample_variance(mutant))) /
                        (size_of(original) + size_of(mutant) - 2);
  // The mean of equal values may differ from them by rounding.
  return standardized(pooled > 0 ? mean(original) - mean(mutant) : original[0] - mutant[0], pooled);
}

double paired_p(Sample original, Sample mutant) {
  std::vector<double> differences(original.size());
  std::ranges::transform(original, mutant, differences.begin(), std::minus<>());
  return student_two_tails(
      standardized(mean(differences), sample_variance(differences) / size_of(original)),
      size_of(original) - 1);
}

/// Computes the p-value and the effect size.
KillOutcome compare(Sample original, Sample mutant, Test test) {
  const double effect = cohens_d(original, mutant);
  if (test == Test::paired) return {paired_p(original, mutant), effect};
  if (test == Test::wilcoxon)
    return {approximate_signed_rank_p(signed_ranks(original, mutant)), effect};
  // The Wald test of a Gaussian GLM on a group indicator is Student's with the normal tail.
  const double statistic = effect * statistic_per_effect(original.size(), mutant.size());
  return {test == Test::glm ? normal_two_tails(statistic)
                            : student_two_tails(statistic, size_of(original) + size_of(mutant) - 2),
          effect};
}

}  // namespace

std::string_view name_of(Test test) { return test_names.at(static_cast<std::size_t>(test)); }

Test parse_test(std::string_view name) {
  const std::string lower = to_lower(name) == "wlx" ? "wilcoxon" : to_lower(name);
  const auto index = std::ranges::find(test_names, lower) - test_names.begin();
  if (index < std::ssize(test_names)) return static_cast<Test>(index);
  throw InputError("{}",
                   unknown_name("statistical test", name, {test_names.begin(), test_names.end()}));
}

double standardized(double difference, double variance) {
  if (variance > 0) return difference / std::sqrt(variance);
  return difference == 0 ? 0 : std::copysign(std::numeric_limits<double>::infinity(), difference);
}

double statistic_per_effect(std::size_t originals, std::size_t mutants) {
  return std::sqrt(static_cast<double>(originals * mutants) /
                   static_cast<double>(originals + mutants));
}

double critical_effect(const KillRule& rule, std::size_t originals, std::size_t mutants) {
  const double statistic =
      rule.test == Test::student
          ? student_critical(significance_level, static_cast<double>(originals + mutants - 2))
          : normal_critical(significance_level - (rule.conventions.round_p ? 0.0005 : 0));
  return std::max(least_effect_size, statistic / statistic_per_effect(originals, mutants));
}

KillOutcome judge(Sample original, Sample mutant, const KillRule& rule) {
  if (original.size() < 2 || mutant.size() < 2) {
    throw InputError("a kill test needs at least 2 instances on each side, not {} and {}",
                     original.size(), mutant.size());
  }
  if (rule.pairs_instances() && original.size() != mutant.size()) {
    throw InputError("the {} test pairs instances, but there are {} originals and {} mutants",
                     rule.test == Test::wilcoxon ? "Wilcoxon" : "t", original.size(),
                     mutant.size());
  }
  if (!all_finite(original)) throw InputError("a metric value of the original is not finite");
  if (!all_finite(mutant)) return {.p = 0, .killed = true, .diverged = true};

  KillOutcome verdict = compare(original, mutant, rule.test);
  const bool rounds = rule.conventions.round_p && rule.test == Test::glm;
  const double compared_p = rounds ? round_decimals(verdict.p, 3) : verdict.p;
  // The paired test exists to find differences that are small beside the spread of the instances.
  const bool is_large =
      rule.test == Test::paired || std::abs(verdict.effect_size) >= least_effect_size;
  const bool differs = compared_p < significance_level && is_large &&
                       std::abs(mean(original) - mean(mutant)) >= rule.least_difference;
  verdict.better = differs && (verdict.effect_size > 0) == rule.lower_is_better;
  verdict.killed = differs && rule.kills_toward(verdict.effect_size);
  return verdict;
}

}  // namespace deepassay::stats
