#pragma once

#include <span>
#include <vector>

namespace deepassay::stats {

double mean(std::span<const double> values);

/// Divides by n - 1. Equal values give exactly 0, however their mean is rounded.
double sample_variance(std::span<const double> values);

double population_deviation(std::span<const double> values);

/// Interpolates linearly between order statistics, as NumPy does by default.
double quantile(std::vector<double> values, double fraction);

/// Ranks start at 1, and tied values share the mean of their ranks.
std::vector<double> average_ranks(std::span<const double> values);

bool all_finite(std::span<const double> values);

/// Rounds the exact binary value, ties to even, as printf and Python do.
double round_decimals(double value, int decimals);

}  // namespace deepassay::stats
