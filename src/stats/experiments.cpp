#include "stats/experiments.hpp"

#include <cmath>

#include "core/parallel.hpp"
#include "stats/describe.hpp"

namespace deepassay::stats {
namespace {

/// The jackknife's standard error of a mean is the usual one.
Average average_of(const std::vector<double>& values, const Conventions& conventions) {
  const auto count = static_cast<double>(values.size());
  const double error = std::sqrt(sample_variance(values) / count);
  return {mean(values), conventions.published_jackknife ? error * (count - 1) / count : error,
          values};
}

Pools split_in_halves(const Pools& pools, Stream stream) {
  // Pools of equal size are split the same way, so that a pool can be tested against itself.
  const auto half_of = [&](const std::vector<double>& pool, bool second) {
    std::vector<std::size_t> order = all_positions(pool);
    Random(stream).shuffle(order);
    const std::span<const std::size_t> all = order;
    return values_at(pool, second ? all.subspan(all.size() / 2) : all.first(all.size() / 2));
  };
  return {half_of(pools.originals, pools.same), half_of(pools.mutants, true), pools.same};
}

}  // namespace

std::vector<double> flakiness(const Pools& pools, const Resampling& design,
                              const Repeats& repeats) {
  std::vector<double> shares(repeats.count);
  for_each_index(repeats.count, repeats.workers, [&](std::size_t repeat) {
    const Stream stream = repeats.stream.child(repeat);
    PoolDraws draws(stream);
    shares[repeat] = count_kills(split_in_halves(pools, stream.child("split")), design, draws) /
                     static_cast<double>(design.tests);
  });
  return shares;
}

Interval Average::interval() const {
  const double half = deviations_for_95 * standard_error;
  return {value - half, value + half};
}

MonteCarloError MonteCarloError::of(std::vector<std::vector<int>> counts,
                                    const Resampling& design) {
  std::vector<double> means;
  std::vector<double> variances;
  for (const std::vector<int>& repeat : counts) {
    const Beta fit = fit_posterior(repeat, design, 0.01);
    means.push_back(fit.mean());
    variances.push_back(fit.variance());
  }
  return {std::move(counts), average_of(means, design.rule.conventions),
          average_of(variances, design.rule.conventions)};
}

MonteCarloError monte_carlo_error(const Pools& pools, const Resampling& design,
                                  const Repeats& repeats) {
  std::vector<std::vector<int>> counts(repeats.count);
  for_each_index(repeats.count, repeats.workers, [&](std::size_t repeat) {
    counts[repeat] = count_bagged_kills(pools, design, PoolDraws(repeats.stream.child(repeat)));
  });
  return MonteCarloError::of(std::move(counts), design);
}

std::vector<MonteCarloError> sampling_effect(const Pools& pools, const Resampling& design,
                                             std::size_t size, std::size_t repeats,
                                             const Repeats& subpools) {
  std::vector<MonteCarloError> errors(subpools.count);
  for_each_index(subpools.count, subpools.workers, [&](std::size_t index) {
    const Stream stream = subpools.stream.child(size).child(index);
    PoolDraws draws(stream);
    errors[index] = monte_carlo_error(draw_subpools(pools, size, draws), design,
                                      {repeats, stream.child("repeats")});
  });
  return errors;
}

std::array<MedianInterval, 3> spreads_of(const std::vector<Average>& averages) {
  std::array<std::vector<double>, 3> columns;
  for (const Average& average : averages) {
    columns[0].push_back(average.value);
    columns[1].push_back(average.interval().low);
    columns[2].push_back(average.interval().high);
  }
  const auto spread = [](const std::vector<double>& values) {
    return MedianInterval{quantile(values, 0.5), quantile(values, 0.025), quantile(values, 0.975)};
  };
  return {spread(columns[0]), spread(columns[1]), spread(columns[2])};
}

}  // namespace deepassay::stats
