#pragma once

namespace deepassay::stats {

/// A verdict with at least this power is "stable"; 0.8 is Cohen's conventional level.
inline constexpr double stable_power = 0.8;

/// Returns the probability that a two-sided t-test at the 5% level detects the effect, with
/// `instances` a side.
double power(double effect_size, int instances);

/// Returns the power as DeepCrime computes it: it takes Cohen's d for f, which doubles the effect.
double deepcrime_power(double effect_size, int instances);

}  // namespace deepassay::stats
