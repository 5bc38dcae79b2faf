#pragma once

#include "methods/localization/analysis.hpp"

// These checks tell whether a ranking deserves trust.
namespace deepassay::localization {

/// This many resamples give stability in steps of one percent.
inline constexpr std::size_t resamples = 100;
/// Each draw costs a pass over the sampled inputs, so there are few.
inline constexpr std::size_t random_silencings = 5;

/// Returns, for each suspect, the fraction of bootstrap resamples in which it stays one.
std::vector<double> stability(const NeuronAnalysis& analysis, const Focus& focus,
                              std::span<const std::size_t> suspects);

/// Compares silencing the suspects with silencing as many random neurons of the same layers.
Silencing silence(const NeuronAnalysis& analysis, const Focus& focus,
                  std::span<const std::size_t> suspects);

}  // namespace deepassay::localization
