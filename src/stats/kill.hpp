#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/conventions.hpp"

// This is the statistical kill of Jahangirova and Tonella (ICST 2020), as DeepCrime applies it.
namespace deepassay::stats {

/// Both thresholds are those of the published definition; 0.5 is Cohen's medium effect.
inline constexpr double significance_level = 0.05;
inline constexpr double least_effect_size = 0.5;

enum class Test : std::uint8_t { glm, wilcoxon, student, paired };

std::string_view name_of(Test test);
/// Parses a test's name in any letter case, including DeepCrime's "wlx". Throws InputError.
Test parse_test(std::string_view name);

struct KillRule {
  Test test = Test::glm;
  bool lower_is_better = false;
  Conventions conventions;
  /// Means that are closer than this count as equal, however consistent the difference is.
  double least_difference = 0;

  /// For a test that does not pair instances, the verdict follows from Cohen's d alone.
  bool pairs_instances() const { return test == Test::wilcoxon || test == Test::paired; }
  /// Whether a significant difference with the sign of `effect_size` is a kill.
  bool kills_toward(double effect_size) const {
    return conventions.two_sided_kill || (effect_size > 0) != lower_is_better;
  }
};

struct KillOutcome {
  /// The p-value is never rounded, whatever the conventions say.
  double p = 1;
  /// Cohen's d is positive when the mutant's values are lower.
  double effect_size = 0;
  bool killed = false;
  /// The mutant is significantly better than the original.
  bool better = false;
  /// A value of the mutant is not finite, which kills it.
  bool diverged = false;
};

/// Judges one metric value per instance. Each sample needs two or more values, and the original's
/// must be finite. A paired test needs samples of equal size.
KillOutcome judge(std::span<const double> original, std::span<const double> mutant,
                  const KillRule& rule);

/// Returns the smallest absolute Cohen's d at which an unpaired test finds a difference.
double critical_effect(const KillRule& rule, std::size_t originals, std::size_t mutants);

/// Turns Cohen's d into the test statistic.
double statistic_per_effect(std::size_t originals, std::size_t mutants);

/// Divides a difference by the standard deviation. If that is 0, the result is infinite or 0.
double standardized(double difference, double variance);

}  // namespace deepassay::stats
