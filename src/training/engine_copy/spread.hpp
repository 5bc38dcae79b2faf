#pragma once

#include "training/engine_copy/engine_copy.hpp"
#include "training/runners/runner.hpp"

namespace deepassay {

/// How many instances the engine trains for the check. They are the first originals of every
/// campaign, so their cost is not lost.
inline constexpr std::size_t spread_instances = 10;

/// The prediction interval for one more of these values, which misses once in 200 times. It is at
/// least `resolution` wide on each side, as a few equal values do not prove that all would be.
std::pair<double, double> expected_range(std::span<const double> values, double resolution);

/// Implements SpreadCheck on this runner.
std::vector<Spread> measure_spread(const Subject& subject, Runner& runner);

}  // namespace deepassay
