#include "stats/resampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "stats/describe.hpp"
#include "stats/subsets.hpp"

namespace deepassay::stats {
namespace {

using Positions = std::span<const std::size_t>;

struct SubsetSums {
  double values = 0;
  double squares = 0;

  void add(const SubsetSums& other) {
    values += other.values;
    squares += other.squares;
  }
};

/// A pool's values minus its first value, so that sums of their squares keep their precision.
class ShiftedPool {
 public:
  explicit ShiftedPool(std::span<const double> pool) : origin_(pool[0]), terms_(pool.size()) {
    SubsetSums total;
    for (std::size_t i = 0; i < pool.size(); ++i) {
      const double shifted = pool[i] - pool[0];
      terms_[i] = {shifted, shifted * shifted};
      total.add(terms_[i]);
    }
    total_ = total;
  }

  std::array<SubsetSums, Subsets::most_at_once> sums(const Subsets& subsets,
                                                     std::size_t count) const {
    std::array<SubsetSums, Subsets::most_at_once> all;
    // Eight sums fit in the registers, and their additions do not depend on each other.
    constexpr std::size_t together = 8;
    for (std::size_t first = 0; first < count; first += together) {
      std::array<SubsetSums, together> some;
      for (std::size_t draw = 0; draw < subsets.draws(); ++draw) {
        for (std::size_t i = 0; i < together; ++i)
          some[i].add(terms_[subsets.positions(draw)[first + i]]);
      }
      std::ranges::copy(some, &all[first]);
    }
    if (!subsets.is_inverted()) return all;
    for (SubsetSums& sum : all) sum = {total_.values - sum.values, total_.squares - sum.squares};
    return all;
  }

  double origin() const { return origin_; }
  double total_squares() const { return total_.squares; }

 private:
  double origin_;
  std::vector<SubsetSums> terms_;
  SubsetSums total_;
};

/// Computes the verdicts of judge() from sums, which is faster. It falls back to judge() for
/// samples that are paired, constant or not finite.
class QuickJudge {
 public:
  QuickJudge(const Pools& pools, const Resampling& design)
      : pools_(pools),
        rule_(design.rule),
        originals_(pools.originals),
        mutants_(pools.mutants),
        per_instance_(1 / static_cast<double>(design.instances)),
        least_squares_(1e-7 * (originals_.total_squares() + mutants_.total_squares())),
        critical_(std::pow(critical_effect(rule_, design.instances, design.instances), 2) /
                  static_cast<double>((2 * design.instances) - 2)) {}

  /// Judges the first `kills.size()` pairs of subsets.
  void judge_all(const Subsets& originals, const Subsets& mutants, std::span<int> kills) const {
    const auto first = originals_.sums(originals, kills.size());
    const auto second = mutants_.sums(mutants, kills.size());
    for (std::size_t i = 0; i < kills.size(); ++i) {
      const double squares = first[i].squares + second[i].squares -
                             (per_instance_ * ((first[i].values * first[i].values) +
                                               (second[i].values * second[i].values)));
      const double gap = originals_.origin() - mutants_.origin() +
                         (per_instance_ * (first[i].values - second[i].values));
      const bool killed = squares > least_squares_ && !rule_.pairs_instances()
                              ? is_kill(gap, squares)
                              : judge(values_at(pools_.originals, originals.members(i)),
                                      values_at(pools_.mutants, mutants.members(i)), rule_)
                                    .killed;
      kills[i] = killed ? 1 : 0;
    }
  }

 private:
  /// This avoids a branch on the data, which would be mispredicted for a flaky mutant.
  bool is_kill(double gap, double squares) const {
    const double toward_kill = rule_.lower_is_better ? -gap : gap;
    return std::abs(gap) * (rule_.conventions.two_sided_kill ? std::abs(gap) : toward_kill) >=
           std::max(critical_ * squares, rule_.least_difference * rule_.least_difference);
  }

  const Pools& pools_;
  KillRule rule_;
  ShiftedPool originals_;
  ShiftedPool mutants_;
  double per_instance_;
  double least_squares_;
  /// The critical value of the squared gap over the sum of squared deviations.
  double critical_;
};

/// `choose` gives positions for a pool, from that side's random numbers.
template <class Choose>
Pools choose_from(const Pools& pools, PoolDraws& draws, const Choose& choose) {
  const std::vector<std::size_t> first = choose(pools.originals, draws.originals);
  return {values_at(pools.originals, first),
          values_at(pools.mutants, pools.same ? first : choose(pools.mutants, draws.mutants)),
          pools.same};
}

}  // namespace

std::vector<double> values_at(std::span<const double> pool, Positions positions) {
  std::vector<double> values(positions.size());
  std::ranges::transform(positions, values.begin(), [&](std::size_t at) { return pool[at]; });
  return values;
}

std::vector<std::size_t> all_positions(std::span<const double> pool) {
  std::vector<std::size_t> positions(pool.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

void check_pools(const Pools& pools, const KillRule& rule) {
  const std::size_t originals = pools.originals.size();
  const std::size_t mutants = pools.mutants.size();
  if (!all_finite(pools.originals)) {
    throw InputError(
        "a value of the original is not finite; leave out the instances that diverged");
  }
  if (pools.same && originals != mutants) {
    throw InputError("each mutant instance comes from one original, but there are {} and {}",
                     mutants, originals);
  }
  if (rule.test == Test::paired && !pools.same)
    throw InputError("the paired test is for mutants that are made from the originals; add --same");
}

int count_kills(const Pools& pools, const Resampling& design, PoolDraws& draws,
                std::span<int> kills_per_test) {
  const QuickJudge quick(pools, design);
  Subsets originals(pools.originals.size(), design.instances);
  Subsets mutants(pools.mutants.size(), design.instances);
  std::vector<int> kills(design.tests);
  for (std::size_t first = 0; first < kills.size(); first += Subsets::most_at_once) {
    throw_if_interrupted();
    originals.draw(draws.originals);
    if (!pools.same) mutants.draw(draws.mutants);
    quick.judge_all(
        originals, pools.same ? originals : mutants,
        std::span(kills).subspan(first, std::min(Subsets::most_at_once, kills.size() - first)));
  }
  for (std::size_t test = 0; test < kills.size() && !kills_per_test.empty(); ++test)
    kills_per_test[test] += kills[test];
  return std::reduce(kills.begin(), kills.end());
}

std::vector<int> count_bagged_kills(const Pools& pools, const Resampling& design, PoolDraws draws,
                                    std::span<int> kills_per_test) {
  const auto with_replacement = [](std::span<const double> pool, Random& random) {
    std::vector<std::size_t> positions(pool.size());
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      bits = i % 2 == 0 ? random.bits() : bits << 32U;
      positions[i] = ((bits >> 32U) * pool.size()) >> 32U;
    }
    return positions;
  };
  std::vector<int> counts(design.bags);
  for (std::size_t bag = 0; bag < design.bags; ++bag) {
    counts[bag] = count_kills(
        choose_from(pools, draws, with_replacement), design, draws,
        kills_per_test.empty() ? kills_per_test : kills_per_test.subspan(bag * design.tests));
  }
  return counts;
}

Pools draw_subpools(const Pools& pools, std::size_t size, PoolDraws& draws) {
  return choose_from(pools, draws, [&](std::span<const double> pool, Random& random) {
    return random.sample(all_positions(pool), size);
  });
}

}  // namespace deepassay::stats
