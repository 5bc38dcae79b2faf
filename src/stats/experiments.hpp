#pragma once

#include <array>
#include <vector>

#include "stats/posterior.hpp"

// The experiments of Tambon, Khomh and Antoniol on how far a verdict and its posterior can be
// trusted. Their results do not depend on the number of workers.
namespace deepassay::stats {

struct Repeats {
  std::size_t count = 0;
  Stream stream{0};
  int workers = 1;
};

/// Returns the fraction of tests that kill, for each split of the instances into one half for the
/// originals and the other for the mutants.
std::vector<double> flakiness(const Pools& pools, const Resampling& design, const Repeats& repeats);

struct Average {
  double value = 0;
  double standard_error = 0;
  std::vector<double> repeats;

  Interval interval() const;
};

/// Measures how much a posterior changes with the random numbers alone.
struct MonteCarloError {
  /// For each repeat, the kills in each bag.
  std::vector<std::vector<int>> counts;
  Average mean;
  Average variance;

  static MonteCarloError of(std::vector<std::vector<int>> counts, const Resampling& design);
};

MonteCarloError monte_carlo_error(const Pools& pools, const Resampling& design,
                                  const Repeats& repeats);

/// Returns the Monte Carlo error on each of `subpools.count` pairs of pools of `size` instances.
std::vector<MonteCarloError> sampling_effect(const Pools& pools, const Resampling& design,
                                             std::size_t size, std::size_t repeats,
                                             const Repeats& subpools);

/// The median, and the 2.5% and 97.5% quantiles.
using MedianInterval = std::array<double, 3>;

/// Returns the spreads of the averages, and of their intervals' lower and upper ends.
std::array<MedianInterval, 3> spreads_of(const std::vector<Average>& averages);

}  // namespace deepassay::stats
