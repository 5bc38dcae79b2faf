#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "stats/kill.hpp"

// These functions run many kill tests on instances that are drawn from pools.
namespace deepassay::stats {

/// One metric value for each trained instance.
struct Pools {
  std::vector<double> originals;
  std::vector<double> mutants;
  /// Mutant i was made from original i, so they are always drawn together.
  bool same = false;
};

/// The default sizes are those of Tambon, Khomh and Antoniol.
struct Resampling {
  KillRule rule;
  /// The number of instances on each side of one test.
  std::size_t instances = 20;
  /// The number of tests on each resample of the pools.
  std::size_t tests = 100;
  std::size_t bags = 100;
};

/// Each side has its own random numbers, so that several mutants can meet the same originals.
struct PoolDraws {
  Random originals;
  Random mutants;

  PoolDraws(Stream of_originals, Stream of_mutants)
      : originals(of_originals), mutants(of_mutants) {}
  explicit PoolDraws(Stream stream)
      : PoolDraws(stream.child("originals"), stream.child("mutants")) {}
};

/// Throws InputError unless the rule can judge instances of these pools.
void check_pools(const Pools& pools, const KillRule& rule);

/// Counts how many of `design.tests` tests kill, each on instances drawn without replacement. If
/// `kills_per_test` is given, each test adds its kill to its own element.
int count_kills(const Pools& pools, const Resampling& design, PoolDraws& draws,
                std::span<int> kills_per_test = {});

/// Runs count_kills() on each of `design.bags` bootstrap resamples of the pools.
std::vector<int> count_bagged_kills(const Pools& pools, const Resampling& design, PoolDraws draws,
                                    std::span<int> kills_per_test = {});

/// Draws `size` instances from each pool, without replacement.
Pools draw_subpools(const Pools& pools, std::size_t size, PoolDraws& draws);

std::vector<double> values_at(std::span<const double> pool, std::span<const std::size_t> positions);
std::vector<std::size_t> all_positions(std::span<const double> pool);

}  // namespace deepassay::stats
