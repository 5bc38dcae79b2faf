#pragma once

#include <optional>
#include <span>
#include <vector>

namespace deepassay::stats {

/// The normal quantile is rounded to 1.96, as it is in the published intervals.
inline constexpr double deviations_for_95 = 1.96;

struct Interval {
  double low = 0;
  double high = 0;
};

struct Beta {
  double alpha = 1;
  double beta = 1;

  static Beta from_moments(double mean, double variance);

  double mean() const { return alpha / (alpha + beta); }
  double variance() const { return mean() * (1 - mean()) / (alpha + beta + 1); }
  /// Evaluates the density at `points`, which must be strictly between 0 and 1.
  std::vector<double> densities(std::span<const double> points) const;
  /// Returns the mean +- 1.96 standard deviations, clipped to [0, 1].
  Interval normal_interval() const;
  /// The mode and the shortest interval are not defined for a U-shaped density.
  std::optional<double> mode() const;
  std::optional<Interval> shortest_interval() const;
};

double hellinger_distance(const Beta& first, const Beta& second);

/// Fits the densities at `points` to `targets` by least squares, starting the search at `start`.
Beta fit_densities(std::span<const double> points, std::span<const double> targets, Beta start);

}  // namespace deepassay::stats
