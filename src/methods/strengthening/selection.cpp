#include "methods/strengthening/selection.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <set>

#include "core/interrupt.hpp"
#include "stats/describe.hpp"
#include "stats/kill.hpp"

namespace deepassay::strengthening {
namespace {

/// Parts 0 and 1 of the instances are the even and the odd half, and this part is all of them.
constexpr std::size_t whole = 2;

bool is_in(std::size_t part, std::size_t instance) { return part == whole || instance % 2 == part; }

/// The inputs that one part of the instances picks, and the sums of all models with them.
class GreedySelection {
 public:
  GreedySelection(const ModelScores& original, std::span<const ModelScores> mutants,
                  std::size_t part)
      : original_(original),
        mutants_(mutants),
        part_(part),
        original_sums_(original.sums),
        next_(mutants.size()) {
    for (const ModelScores& mutant : mutants) sums_.push_back(mutant.sums);
  }

  std::optional<std::size_t> add_for(std::size_t mutant) {
    const std::vector<std::size_t>& ranking = mutants_[mutant].rankings.at(part_);
    std::size_t& next = next_[mutant];
    while (next < ranking.size() && !taken_.insert(ranking[next]).second) ++next;
    if (next == ranking.size()) return std::nullopt;
    add_scores(original_, ranking[next], original_sums_);
    for (std::size_t i = 0; i < mutants_.size(); ++i)
      add_scores(mutants_[i], ranking[next], sums_[i]);
    return ranking[next];
  }

  /// Returns Cohen's d among the instances that were not used to choose the inputs.
  double unseen_effect(std::size_t mutant, double spare_variance) const {
    const std::vector<double> original = unseen(original_sums_);
    const std::vector<double> own = unseen(sums_[mutant]);
    const double effect = stats::standardized(
        stats::mean(original) - stats::mean(own),
        spare_variance + ((stats::sample_variance(original) + stats::sample_variance(own)) / 2));
    // Where nothing varies the effect is infinite, so it is capped, or it would outweigh the other
    // half. The cap lies above any goal.
    constexpr double largest = 4;
    return std::isnan(effect) ? largest : std::clamp(effect, -largest, largest);
  }

 private:
  static void add_scores(const ModelScores& model, std::size_t candidate,
                         std::vector<double>& sums) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += model.scores[i][candidate];
  }

  std::vector<double> unseen(const std::vector<double>& sums) const {
    std::vector<double> values;
    for (std::size_t i = 1 - part_; i < sums.size(); i += 2) values.push_back(sums[i]);
    return values;
  }

  const ModelScores& original_;
  std::span<const ModelScores> mutants_;
  std::size_t part_;
  std::vector<double> original_sums_;
  std::vector<std::vector<double>> sums_;
  std::vector<std::size_t> next_;
  std::set<std::size_t> taken_;
};

}  // namespace

InputRanker::ScoreMoments InputRanker::moments_of(const std::vector<std::vector<double>>& scores,
                                                  std::size_t part) {
  const std::size_t inputs = scores[0].size();
  ScoreMoments moments{std::vector<double>(inputs), std::vector<double>(inputs)};
  double count = 0;
  for (std::size_t instance = 0; instance < scores.size(); ++instance) {
    if (!is_in(part, instance)) continue;
    ++count;
    for (std::size_t i = 0; i < inputs; ++i) {
      const double step = scores[instance][i] - moments.means[i];
      moments.means[i] += step / count;
      moments.variances[i] += step * (scores[instance][i] - moments.means[i]);
    }
  }
  for (double& squares : moments.variances) squares /= count;
  return moments;
}

InputRanker::InputRanker(const std::vector<std::vector<double>>& originals, double floor)
    : originals_{moments_of(originals, 0), moments_of(originals, 1), moments_of(originals, whole)},
      floor_(floor) {}

InputRankings InputRanker::rank(const std::vector<std::vector<double>>& mutant,
                                std::size_t most) const {
  InputRankings rankings;
  for (std::size_t part = 0; part < rankings.size(); ++part) {
    const ScoreMoments& before = originals_.at(part);
    const ScoreMoments after = moments_of(mutant, part);
    // A few instances can agree by chance, so each input's variance is drawn towards the usual one.
    const double usual = stats::mean(before.variances) + stats::mean(after.variances) +
                         std::numeric_limits<float>::min();
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t i = 0; i < before.means.size(); ++i) {
      const double gap = before.means[i] - after.means[i];
      if (gap > 0 && before.means[i] >= floor_)
        order.emplace_back(-gap / std::sqrt(before.variances[i] + after.variances[i] + (4 * usual)),
                           i);
    }
    std::ranges::sort(order);
    order.resize(std::min(order.size(), most));
    for (const auto& [score, input] : order) rankings.at(part).push_back(input);
  }
  return rankings;
}

std::vector<PickedInput> pick_inputs(const ModelScores& original,
                                     std::span<const ModelScores> mutants,
                                     const SelectionGoal& goal) {
  GreedySelection even(original, mutants, 0);
  GreedySelection odd(original, mutants, 1);
  GreedySelection all(original, mutants, whole);
  std::vector<bool> is_exhausted(mutants.size());
  std::vector<PickedInput> picks;
  while (picks.size() < goal.most_inputs) {
    throw_if_interrupted();
    std::pair weakest(goal.effect, mutants.size());
    for (std::size_t i = 0; i < mutants.size(); ++i) {
      if (is_exhausted[i]) continue;
      const double effects =
          even.unseen_effect(i, goal.spare_variance) + odd.unseen_effect(i, goal.spare_variance);
      weakest = std::min(weakest, {effects / 2, i});
    }
    const std::size_t mutant = weakest.second;
    if (weakest.first >= goal.effect) break;
    const std::optional<std::size_t> candidate = all.add_for(mutant);
    is_exhausted[mutant] = !candidate;
    if (!candidate) continue;
    picks.push_back({*candidate, mutant});
    even.add_for(mutant);
    odd.add_for(mutant);
  }
  return picks;
}

}  // namespace deepassay::strengthening
