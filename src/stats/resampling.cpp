#include "stats/resampling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "stats/describe.hpp"

namespace deepassay::stats {
namespace {

using Positions = std::span<const std::size_t>;

/// Draws sets of positions by shuffling the front of a list. Where a set is most of the pool, it
/// draws those that are left out.
class Picker {
 public:
  Picker(std::span<const double> pool, std::size_t count)
      : order_(all_positions(pool)),
        inverted_(2 * count > pool.size()),
        drawn_(inverted_ ? pool.size() - count : count),
        draws_per_word_(std::max<std::size_t>(1, 40 / std::bit_width(pool.size()))) {}

  /// One random word serves several draws (Brackett-Rozinsky and Lemire), with a bias below 2^-24.
  void draw(Random& random) {
    __extension__ using Wide = unsigned __int128;
    const std::span<std::size_t> order = order_;
    const std::size_t count = drawn_;
    for (std::size_t at = 0; at < count;) {
      std::uint64_t word = random.bits();
      for (const std::size_t end = std::min(count, at + draws_per_word_); at < end; ++at) {
        const Wide product = static_cast<Wide>(word) * (order.size() - at);
        word = static_cast<std::uint64_t>(product);
        std::swap(order[at], order[at + static_cast<std::size_t>(product >> 64U)]);
      }
    }
  }

  bool is_inverted() const { return inverted_; }
  Positions drawn() const { return Positions(order_).first(drawn_); }
  Positions picked() const { return inverted_ ? Positions(order_).subspan(drawn_) : drawn(); }

 private:
  std::vector<std::size_t> order_;
  bool inverted_;
  std::size_t drawn_;
  std::size_t draws_per_word_;
};

struct Sums {
  double values = 0;
  double squares = 0;
};

/// A pool's values, less one of them, so that sums of their squares keep their precision.
class ShiftedPool {
 public:
  explicit ShiftedPool(std::span<const double> pool) : origin_(pool[0]) {
    for (const double value : pool) {
      terms_.push_back({value - origin_, (value - origin_) * (value - origin_)});
      total_.values += terms_.back().values;
      total_.squares += terms_.back().squares;
    }
  }

  Sums sums(const Picker& picker) const {
    Sums sum;
    for (const std::size_t position : picker.drawn()) {
      sum.values += terms_[position].values;
      sum.squares += terms_[position].squares;
    }
    return picker.is_inverted() ? Sums{total_.values - sum.values, total_.squares - sum.squares}
                                : sum;
  }

  double origin() const { return origin_; }
  double total_squares() const { return total_.squares; }

 private:
  double origin_;
  std::vector<Sums> terms_;
  Sums total_;
};

/// Gives the verdicts of judge() from sums, and leaves it the samples that sums cannot settle:
/// those that are paired, constant or not finite.
class QuickJudge {
 public:
  QuickJudge(const Pools& pools, const Resampling& design)
      : pools_(pools),
        rule_(design.rule),
        originals_(pools.originals),
        mutants_(pools.mutants),
        share_(1 / static_cast<double>(design.instances)),
        least_squares_(1e-7 * (originals_.total_squares() + mutants_.total_squares())),
        critical_(std::pow(critical_effect(rule_, design.instances, design.instances), 2) /
                  static_cast<double>((2 * design.instances) - 2)) {}

  bool kills(const Picker& originals, const Picker& mutants) const {
    const Sums first = originals_.sums(originals);
    const Sums second = mutants_.sums(mutants);
    const double squares =
        first.squares + second.squares -
        (share_ * ((first.values * first.values) + (second.values * second.values)));
    if (squares > least_squares_ && !rule_.pairs_instances()) {
      const double gap =
          originals_.origin() - mutants_.origin() + (share_ * (first.values - second.values));
      // Without a branch, which would be guessed wrong for a flaky mutant.
      const double toward_kill = rule_.lower_is_better ? -gap : gap;
      return std::abs(gap) * (rule_.conventions.two_sided_kill ? std::abs(gap) : toward_kill) >=
             critical_ * squares;
    }
    return judge(values_at(pools_.originals, originals.picked()),
                 values_at(pools_.mutants, mutants.picked()), rule_)
        .killed;
  }

 private:
  const Pools& pools_;
  KillRule rule_;
  ShiftedPool originals_;
  ShiftedPool mutants_;
  double share_;
  double least_squares_;
  /// Of the squared gap over the sum of squared deviations.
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
                std::span<int> tally) {
  const QuickJudge quick(pools, design);
  Picker originals(pools.originals, design.instances);
  Picker mutants(pools.mutants, design.instances);
  int kills = 0;
  for (std::size_t test = 0; test < design.tests; ++test) {
    originals.draw(draws.originals);
    if (!pools.same) mutants.draw(draws.mutants);
    const int killed = quick.kills(originals, pools.same ? originals : mutants) ? 1 : 0;
    kills += killed;
    if (!tally.empty()) tally[test] += killed;
  }
  return kills;
}

std::vector<int> count_bagged_kills(const Pools& pools, const Resampling& design, PoolDraws draws,
                                    std::span<int> tally) {
  const auto with_replacement = [](std::span<const double> pool, Random& random) {
    std::vector<std::size_t> positions(pool.size());
    for (std::size_t& position : positions) position = random.below(pool.size());
    return positions;
  };
  std::vector<int> counts(design.bags);
  for (std::size_t bag = 0; bag < design.bags; ++bag) {
    throw_if_interrupted();
    counts[bag] = count_kills(choose_from(pools, draws, with_replacement), design, draws,
                              tally.empty() ? tally : tally.subspan(bag * design.tests));
  }
  return counts;
}

Pools draw_subpools(const Pools& pools, std::size_t size, PoolDraws& draws) {
  return choose_from(pools, draws, [&](std::span<const double> pool, Random& random) {
    return random.sample(all_positions(pool), size);
  });
}

}  // namespace deepassay::stats
