#pragma once

#include <cstdint>
#include <span>

#include "core/conventions.hpp"

// The statistical kill of Jahangirova and Tonella (ICST 2020), as DeepCrime applies it.
namespace deepassay::stats {

inline constexpr double significance_level = 0.05;
inline constexpr double least_effect_size = 0.5;

enum class Test : std::uint8_t { glm, wilcoxon };

struct KillRule {
  Test test = Test::glm;
  bool lower_is_better = false;
  Conventions conventions;
};

struct Verdict {
  /// Unrounded, whatever the conventions.
  double p = 1;
  /// Cohen's d; positive when the mutant's values are lower.
  double effect_size = 0;
  bool killed = false;
  /// The mutant is significantly better than the original.
  bool better = false;
  /// A value of the mutant is not finite, which kills it.
  bool diverged = false;
};

/// Judges one metric value per instance. Needs two or more of each, the original's finite, and
/// equally many for the Wilcoxon test, which pairs them.
Verdict judge(std::span<const double> original, std::span<const double> mutant,
              const KillRule& rule);

}  // namespace deepassay::stats
