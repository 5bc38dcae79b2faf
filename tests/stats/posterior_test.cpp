#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>
#include <map>

#include "stats/describe.hpp"
#include "stats/early_stopping.hpp"
#include "stats/experiments.hpp"
#include "stats/subsets.hpp"
#include "stats/summaries.hpp"
#include "support/files.hpp"

namespace deepassay::stats {
namespace {

std::vector<double> normal_pool(std::size_t size, double centre, Random& random) {
  std::vector<double> pool(size);
  for (double& value : pool) value = centre + random.normal();
  return pool;
}

std::vector<double> subset(const std::vector<double>& pool, unsigned members) {
  std::vector<double> values;
  for (std::size_t i = 0; i < pool.size(); ++i) {
    if (((members >> i) & 1U) != 0) values.push_back(pool[i]);
  }
  return values;
}

/// Over every choice of instances.
double exact_kill_rate(const Pools& pools, const Resampling& design) {
  std::vector<double> kills;
  for (unsigned first = 0; first < 1U << pools.originals.size(); ++first) {
    if (std::cmp_not_equal(std::popcount(first), design.instances)) continue;
    for (unsigned second = 0; second < 1U << pools.mutants.size(); ++second) {
      if (std::cmp_not_equal(std::popcount(second), design.instances)) continue;
      if (pools.same && first != second) continue;
      const KillOutcome verdict =
          judge(subset(pools.originals, first), subset(pools.mutants, second), design.rule);
      kills.push_back(verdict.killed ? 1 : 0);
    }
  }
  return mean(kills);
}

}  // namespace

// The expected values in this file are SciPy's.
TEST(Kill, StudentsAndThePairedTestAgreeWithSciPy) {
  const std::vector original{0.91, 0.93, 0.92, 0.95, 0.90, 0.94};
  const std::vector mutant{0.90, 0.91, 0.92, 0.93, 0.88, 0.93};
  EXPECT_NEAR(judge(original, std::span(mutant).first(5), {stats::Test::student}).p,
              0.172496674309625, 1e-12);
  const KillOutcome paired = judge(original, mutant, {stats::Test::paired});
  EXPECT_NEAR(paired.p, 0.0103234154808315, 1e-12);
  EXPECT_TRUE(paired.killed);
  EXPECT_FALSE(judge(original, original, {stats::Test::paired}).killed);
}

TEST(Beta, AgreesWithSciPy) {
  const Beta beta{3.5, 9};
  EXPECT_NEAR(beta.densities(std::vector{0.2})[0], 3.064939454149778, 1e-12);
  EXPECT_NEAR(beta.variance(), 0.0149333333333333, 1e-14);
  EXPECT_NEAR(beta.shortest_interval().value_or(Interval()).low, 0.06129048296, 1e-7);
  EXPECT_NEAR(beta.shortest_interval().value_or(Interval()).high, 0.51828706775, 1e-7);
  EXPECT_NEAR(Beta(1, 20).shortest_interval().value_or(Interval()).high, 0.139108340668, 1e-10);
  EXPECT_NEAR(hellinger_distance(beta, {6, 4}), 0.690773165763095, 1e-9);
  EXPECT_FALSE(Beta(0.5, 0.7).mode().has_value());
}

TEST(Resampling, NeighbouringSubsetsAreUniformAndIndependent) {
  Random random{Stream(3)};
  Subsets subsets(6, 3);
  std::map<std::pair<std::vector<std::size_t>, std::vector<std::size_t>>, double> counts;
  const auto sorted = [&](std::size_t subset) {
    std::vector<std::size_t> members = subsets.members(subset);
    std::ranges::sort(members);
    return members;
  };
  for (int round = 0; round < 2000; ++round) {
    subsets.draw(random);
    for (std::size_t i = 0; i < 100; i += 2) ++counts[{sorted(i), sorted(i + 1)}];
  }
  ASSERT_EQ(counts.size(), 400U);
  double chi_square = 0;
  for (const auto& [pair, count] : counts) chi_square += (count - 250) * (count - 250) / 250;
  EXPECT_NEAR(chi_square, 399, 4 * std::sqrt(2 * 399));
}

RC_GTEST_PROP(Resampling, KillsAsOftenAsEveryChoiceOfInstancesDoes,
              (std::uint64_t seed, bool same, bool lower_is_better, bool two_sided)) {
  Random random{Stream(seed)};
  const double offset = *rc::gen::element(0.0, 1e6);
  Pools pools{normal_pool(6, offset, random), normal_pool(same ? 6 : 5, offset - 1, random), same};
  if (*rc::gen::element(true, false)) {  // Many ties, and constant samples.
    for (double& value : pools.originals) value = value > offset - 1 ? 0.3 : 0.1;
    for (double& value : pools.mutants) value = value > offset - 1 ? 0.3 : 0.1;
  }
  pools.mutants[1] = *rc::gen::element(pools.mutants[1], pools.mutants[1], std::nan(""), -1e30);
  const KillRule rule{*rc::gen::element(stats::Test::glm, stats::Test::student), lower_is_better,
                      Conventions{.round_p = same, .two_sided_kill = two_sided}};
  const Resampling design{rule, *rc::gen::element<std::size_t>(2, 3, 4, 5), 4000};
  PoolDraws draws(Stream(seed).child("draws"));
  const double exact = exact_kill_rate(pools, design);
  RC_ASSERT(std::abs((count_kills(pools, design, draws) / 4000.0) - exact) <=
            5 * std::sqrt(exact * (1 - exact) / 4000));
}

TEST(Posterior, ConstantPoolsGiveTheIdealPosteriors) {
  const std::vector high(20, 0.9);
  const std::vector low(30, 0.7);
  const auto describe = [](const Pools& pools) {
    return PosteriorSummary::of(
        Posterior::of(count_bagged_kills(pools, {}, PoolDraws(Stream(1))), {}), {});
  };
  const PosteriorSummary killed = describe({high, low});
  EXPECT_NEAR(killed.mean, 101.0 / 102, 1e-12);
  EXPECT_EQ(killed.ratio, HUGE_VAL);
  EXPECT_EQ(killed.verdict, Likelihood::likely_killed);
  for (const Pools& pools : {Pools{high, high}, Pools{low, high}}) {
    EXPECT_EQ(describe(pools).ratio, 0);
    EXPECT_EQ(describe(pools).verdict, Likelihood::likely_not_killed);
  }
}

TEST(Posterior, BandsAreAConventionThatCanBeChanged) {
  EXPECT_EQ(RatioBands().verdict(0.9), Likelihood::inconclusive);
  EXPECT_EQ(RatioBands().evidence(0.9), "medium");
  EXPECT_EQ(RatioBands().evidence(1.2), "strong");
  EXPECT_EQ(RatioBands::of({0.95, 1.05}).verdict(0.9), Likelihood::likely_not_killed);
  const Posterior wide = Posterior::of({100, 100, 99, 95, 60, 10}, {});
  EXPECT_GT(wide.ratio(), 1.15);
  EXPECT_EQ(wide.verdict({}), Likelihood::inconclusive);
  EXPECT_EQ(wide.verdict(RatioBands::of({0.87, 1.15})), Likelihood::likely_killed);
  EXPECT_THAT(input_error([] { RatioBands::of({1.1, 0.9}); }), HasSubstr("must rise"));
}

TEST(Experiments, DoNotDependOnTheWorkersAndNarrowWithThePools) {
  Random random{Stream(5)};
  const Pools pools{normal_pool(200, 0, random), normal_pool(200, -0.6, random)};
  const Resampling design{.tests = 20, .bags = 20};
  const auto spread = [&](std::size_t size, int workers) {
    std::vector<Average> means;
    for (const MonteCarloError& error :
         sampling_effect(pools, design, size, 3, {20, Stream(1), workers}))
      means.push_back(error.mean);
    return spreads_of(means)[0];
  };
  const MedianInterval small = spread(25, 1);
  const MedianInterval large = spread(190, 1);
  EXPECT_EQ(spread(25, 3), small);
  EXPECT_GT(small[2] - small[1], 3 * (large[2] - large[1]));
}

TEST(Experiments, FlakinessNeverTestsAnInstanceAgainstItself) {
  Random random{Stream(6)};
  const std::vector<double> pool = normal_pool(40, 0, random);
  const Resampling design{.rule = {.conventions = {.two_sided_kill = true}}, .tests = 1};
  // Disjoint halves differ by chance at the test's own level; halves that overlap would do so less.
  EXPECT_NEAR(mean(flakiness({pool, pool}, design, {4000, Stream(1)})), 0.057, 0.012);
  EXPECT_EQ(mean(flakiness({pool, pool, true}, design, {100, Stream(1)})), 0);
}

TEST(EarlyStopping, UsesTheTailOfTheTestAndRarelyDisagreesWithIt) {
  Random random{Stream(7)};
  const std::vector<double> originals = normal_pool(20, 0, random);
  const std::vector<double> higher = normal_pool(3, 6, random);
  EXPECT_LT(kill_probability(originals, higher, {}), 0.01);
  EXPECT_GT(kill_probability(originals, higher, {.lower_is_better = true}), 0.99);
  EXPECT_EQ(kill_probability(std::vector(20, 0.5), std::vector(3, 0.5), {}), 0);
  EXPECT_EQ(kill_probability(std::vector(20, 0.5), std::vector(3, 0.4), {}), 1);

  for (const std::size_t count : {10, 20, 50}) {
    int agreed = 0;
    for (int draw = 0; draw < 500; ++draw) {
      const std::vector<double> original = normal_pool(count, 0, random);
      const std::vector<double> mutant = normal_pool(count, -(draw % 4) * 0.4, random);
      std::optional<bool> predicted;
      for (std::size_t seen = 3; seen < count && !predicted; ++seen)
        predicted = predicted_kill(kill_probability(original, std::span(mutant).first(seen), {}));
      const bool killed = judge(original, mutant, {}).killed;
      agreed += predicted.value_or(killed) == killed ? 1 : 0;
    }
    EXPECT_GT(agreed, 460) << count;
  }
}

}  // namespace deepassay::stats
