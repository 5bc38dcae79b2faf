#pragma once

#include "methods/localization/study.hpp"

// Whether a ranking deserves trust.
namespace deepassay::localization {

inline constexpr std::size_t resamples = 100;
inline constexpr std::size_t random_silencings = 5;

/// For each suspect, the share of bootstrap resamples of the inputs in which it stays one.
std::vector<double> stability(const Study& study, const Focus& focus, const Ranking& ranking);

struct Silencing {
  struct Effect {
    double fixed = 0;
    double broken = 0;
  };
  /// How many were tried: failing inputs of the focus, and passing inputs of every class.
  std::size_t failing = 0;
  std::size_t passing = 0;
  Effect suspects;
  /// The mean over draws of as many neurons from the same layers.
  Effect random;
};

Silencing silence(const Study& study, const Focus& focus, std::span<const std::size_t> suspects);

}  // namespace deepassay::localization
