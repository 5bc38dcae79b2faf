#include "methods/mutation/scores.hpp"

#include <algorithm>
#include <cmath>

#include "stats/describe.hpp"

namespace deepassay::mutation {
namespace {

/// DeepCrime's mark for an operator whose kills cannot be trusted at all.
constexpr double wholly_unstable = 2;

double as_published(double score, const Conventions& conventions) {
  return conventions.published_deepcrime_score ? stats::round_decimals(score, 2) : score;
}

}  // namespace

void KillCount::add(bool is_killed) {
  killed += is_killed ? 1 : 0;
  ++judged;
}

std::optional<double> KillCount::k_score() const {
  if (judged == 0) return std::nullopt;
  return static_cast<double>(killed) / static_cast<double>(judged);
}

DeepCrimeScore exhaustive_score(std::span<const Kill> on_train, std::span<const Kill> on_set,
                                const Conventions& conventions) {
  KillCount killable;
  KillCount unstable;
  for (std::size_t i = 0; i < on_train.size(); ++i) {
    if (!on_train[i].killed || !on_train[i].stable) continue;
    killable.add(on_set[i].killed);
    if (on_set[i].killed) unstable.add(!on_set[i].stable);
  }
  const std::optional<double> score = killable.k_score();
  if (!score) return {};
  return {as_published(*score, conventions), unstable.k_score().value_or(0)};
}

std::optional<double> binary_score(const Boundaries& boundaries, const Conventions& conventions) {
  const auto& [range, train, set] = boundaries;
  if (!train) return std::nullopt;
  if (*train == range.extreme) {
    if (!conventions.published_deepcrime_score) return set ? 1 : 0;
    return set.value_or(range.extreme) == range.extreme ? std::optional(1.0) : std::nullopt;
  }
  if (!set) return 0;
  return as_published(std::min(1.0, std::abs((range.extreme - *set) / (range.extreme - *train))),
                      conventions);
}

double binary_instability(const Boundaries& boundaries, std::span<const SearchProbe> probes) {
  if (!boundaries.train) return 0;
  const double extreme = boundaries.range.extreme;
  const double train = *boundaries.train;
  const bool descending = extreme < boundaries.range.mild;
  double largest_unstable = 0;
  std::optional<double> least_stable;
  for (const auto& [value, stable] : probes) {
    if (!stable) largest_unstable = std::max(largest_unstable, value);
    if (stable && value >= boundaries.set.value_or(extreme)) {
      least_stable = std::min(least_stable.value_or(value), value);
    }
  }
  if (!least_stable || (!descending && largest_unstable > *least_stable)) return wholly_unstable;
  const bool only_milder_are_unstable =
      descending ? largest_unstable > std::max(*least_stable, train) : largest_unstable < train;
  if (only_milder_are_unstable || train == extreme || largest_unstable == 0) return 0;
  if (largest_unstable == extreme) return wholly_unstable;
  const auto distance = [&](double value) {
    return stats::round_decimals(std::abs((value - train) / (extreme - train)), 2);
  };
  return distance(largest_unstable) + distance(*least_stable);
}

double binary_killability(const SearchRange& range, std::optional<double> train_boundary) {
  if (!train_boundary) return 0;
  const bool is_percentage = range.mild == 0;
  if (is_percentage && *train_boundary == range.extreme) return 0.01;
  return std::abs((range.extreme - *train_boundary) / (range.extreme - range.mild));
}

std::optional<double> overall_score(std::span<const DeepCrimeScore> operators,
                                    const Conventions& conventions) {
  std::vector<double> scores;
  for (const DeepCrimeScore& entry : operators) {
    if (entry.counts()) scores.push_back(entry.score.value_or(0));
  }
  if (!scores.empty()) return stats::mean(scores);
  return conventions.published_deepcrime_score ? std::optional(0.0) : std::nullopt;
}

std::optional<double> sensitivity(std::optional<double> strong, std::optional<double> weak) {
  if (!strong || !weak || *strong == 0) return std::nullopt;
  return 100 * (*strong - *weak) / *strong;
}

}  // namespace deepassay::mutation
