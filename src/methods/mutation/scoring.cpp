#include "methods/mutation/scoring.hpp"

#include <algorithm>
#include <cmath>

#include "methods/mutation/scores.hpp"
#include "stats/describe.hpp"
#include "stats/power.hpp"

namespace deepassay::mutation {
namespace {

using Mutants = std::vector<const JudgedMutant*>;

/// DeepCrime's score is defined with its own power. With the true one, binary search, which ends
/// where kills are marginal, would leave almost every operator out as unstable.
Kill kill_of(const JudgedMutant& judged, std::size_t set) {
  if (judged.sets.empty()) return {false, false};
  return {judged.sets[set].verdict.killed, judged.sets[set].deepcrime_power >= stats::stable_power};
}

std::vector<Reversal> find_reversals(Mutants mutants, std::size_t set, const SearchRange& range) {
  const auto strength = [&](const JudgedMutant* judged) {
    return (judged->mutant.value.get<double>() - range.mild) *
           (range.extreme < range.mild ? -1 : 1);
  };
  std::erase_if(mutants, [&](const JudgedMutant* judged) { return strength(judged) <= 0; });
  std::ranges::sort(mutants, {}, strength);
  std::vector<Reversal> reversals;
  const JudgedMutant* last_killed = nullptr;
  for (const JudgedMutant* judged : mutants) {
    if (judged->sets[set].verdict.killed) {
      last_killed = judged;
    } else if (last_killed != nullptr) {
      reversals.push_back({last_killed->mutant.value, judged->mutant.value});
    }
  }
  return reversals;
}

DeepCrimeScore deepcrime_of(const OperatorOnSet& scores) {
  return {scores.deepcrime_score, scores.instability.value_or(0)};
}

void set_deepcrime(const DeepCrimeScore& deepcrime, OperatorOnSet& scores) {
  scores.deepcrime_score = deepcrime.score;
  if (deepcrime.score) scores.instability = deepcrime.instability;
}

std::vector<const stats::DVector*> vectors_of(const Mutants& mutants, std::size_t set,
                                              stats::DVector stats::DVectors::* which) {
  std::vector<const stats::DVector*> vectors;
  for (const JudgedMutant* judged : mutants) {
    if (const auto& both = judged->sets[set].vectors) vectors.push_back(&(*both.*which));
  }
  return vectors;
}

/// Sets are indexed as in the campaign, so a quick campaign's training set has an empty entry.
class CampaignScorer {
 public:
  CampaignScorer(const Plan& plan, const Campaign& campaign)
      : plan_(plan), campaign_(campaign), conventions_(plan.settings().conventions) {}

  void fill(MutationResult& result) const {
    for (const Operator& kind : *plan_.settings().registry) {
      const auto is_own = [&](const JudgedMutant& judged) { return judged.mutant.kind == &kind; };
      if (std::ranges::any_of(campaign_.mutants, is_own))
        result.operators.push_back(score_operator(kind));
    }
    for (std::size_t set = plan_.first_set(); set < campaign_.sets.size(); ++set)
      result.sets.emplace_back(campaign_.sets[set].name, score_set(set, result.operators));
    if (campaign_.weak_set) result.sensitivity = compare_weak_set(*campaign_.weak_set, result);
    for (OperatorResult& entry : result.operators) {
      entry.sets.erase(entry.sets.begin(),
                       entry.sets.begin() + static_cast<std::ptrdiff_t>(plan_.first_set()));
    }
  }

 private:
  bool judges_training_set() const { return campaign_.sets[Subject::train_index].judged; }

  /// Returns the scored mutants of one operator, or of all operators if `kind` is null.
  Mutants grid_mutants(const Operator* kind) const {
    Mutants mutants;
    for (const JudgedMutant& judged : campaign_.mutants) {
      if (judged.is_scored() && (kind == nullptr || judged.mutant.kind == kind))
        mutants.push_back(&judged);
    }
    return mutants;
  }

  /// Gives all scores but DeepCrime's.
  MutationScores score_mutants(const Mutants& mutants, std::size_t set) const {
    if (!campaign_.sets[set].judged) return {};
    KillCount kills;
    Damage damage;
    for (const JudgedMutant* judged : mutants) {
      kills.add(judged->sets[set].verdict.killed);
      damage += judged->sets[set].damage;
    }
    MutationScores scores{kills.k_score(), kills.killed, kills.judged};
    scores.damage = damage_scores(damage, plan_.subject().task);
    const auto published = vectors_of(mutants, set, &stats::DVectors::published);
    if (published.empty()) return scores;
    const auto corrected = vectors_of(mutants, set, &stats::DVectors::corrected);
    scores.d_score = stats::d_score(published);
    scores.d_distinct = stats::count_distinct(published);
    scores.d_score_corrected = stats::d_score(corrected);
    scores.d_distinct_corrected = stats::count_distinct(corrected);
    return scores;
  }

  OperatorResult score_operator(const Operator& kind) const {
    OperatorResult entry{std::string(kind.name), std::string(kind.code), std::string(kind.meaning),
                         std::string(kind.unit), kind.range != nullptr,  kind.post_training};
    const Mutants grid = grid_mutants(&kind);
    for (std::size_t set = 0; set < campaign_.sets.size(); ++set)
      entry.sets.emplace_back(campaign_.sets[set].name, OperatorOnSet{score_mutants(grid, set)});
    const auto searched = std::ranges::find(campaign_.searches, &kind,
                                            [](const FinishedSearch& s) { return s.search.kind; });
    if (searched != campaign_.searches.end()) {
      score_search(*searched, entry);
      add_reversals(kind, searched->search.range, entry);
      return entry;
    }
    score_grid(grid, entry);
    if (kind.range != nullptr) add_reversals(kind, kind.range(plan_.context()), entry);
    return entry;
  }

  void score_grid(const Mutants& mutants, OperatorResult& entry) const {
    const auto kills_on = [&](std::size_t set) {
      std::vector<Kill> kills;
      for (const JudgedMutant* judged : mutants) kills.push_back(kill_of(*judged, set));
      return kills;
    };
    for (std::size_t set = 0; set < entry.sets.size(); ++set) {
      if (!campaign_.sets[set].judged) continue;
      set_deepcrime(exhaustive_score(kills_on(Subject::train_index), kills_on(set), conventions_),
                    entry.sets[set].second);
    }
    entry.killability = entry.sets[Subject::train_index].second.k_score;
  }

  void score_search(const FinishedSearch& searched, OperatorResult& entry) const {
    entry.search = SearchKind::binary;
    if (searched.sets.empty()) return;
    const auto& [kind, range] = searched.search;
    const std::optional<double> on_train = searched.sets[Subject::train_index].boundary();
    if (judges_training_set()) entry.killability = binary_killability(range, on_train);
    for (std::size_t set = 0; set < entry.sets.size(); ++set) {
      std::vector<SearchProbe> probes;
      for (const double value : searched.sets[set].probes())
        probes.push_back({value, kill_of(campaign_.answer_to(*kind, value), set).stable});
      const Boundaries boundaries{range, on_train, searched.sets[set].boundary()};
      OperatorOnSet& scores = entry.sets[set].second;
      if (boundaries.set) scores.boundary = number_value(*boundaries.set);
      set_deepcrime(
          {binary_score(boundaries, conventions_), binary_instability(boundaries, probes)}, scores);
    }
  }

  void add_reversals(const Operator& kind, const SearchRange& range, OperatorResult& entry) const {
    Mutants mutants;
    for (const JudgedMutant& judged : campaign_.mutants) {
      if (judged.mutant.kind == &kind && !judged.sets.empty()) mutants.push_back(&judged);
    }
    for (std::size_t set = 0; set < entry.sets.size(); ++set) {
      OperatorOnSet& scores = entry.sets[set].second;
      scores.reversals = find_reversals(mutants, set, range);
      if (campaign_.sets[set].judged) scores.monotone = scores.reversals.empty();
    }
  }

  SetResult score_set(std::size_t index, const std::vector<OperatorResult>& operators) const {
    const ScoredSet& set = campaign_.sets[index];
    const Mutants grid = grid_mutants(nullptr);
    SetResult scores{score_mutants(grid, index)};
    std::vector<DeepCrimeScore> by_operator;
    for (const OperatorResult& entry : operators) {
      by_operator.push_back(deepcrime_of(entry.sets[index].second));
      if (by_operator.back().counts()) ++scores.deepcrime_operators;
    }
    if (judges_training_set()) scores.deepcrime_score = overall_score(by_operator, conventions_);
    scores.scored = set.judged;
    if (plan_.settings().quick || campaign_.identical_originals)
      scores.least_difference = set.least_difference;
    scores.inputs =
        set.rows.empty() ? plan_.subject().sets[set.source].data->rows() : set.rows.size();
    if (!set.rows.empty()) scores.derived = set.description;
    scores.original = {stats::MetricSample::of(set.originals)};
    if (plan_.settings().pool) scores.original.pool = set.pool;
    if (!grid.empty() && !set.resampled_kills.empty())
      scores.posterior = score_posterior(grid, index);
    if (scores.d_score) scores.telling_inputs = telling_rows(grid, index);
    return scores;
  }

  ScorePosterior score_posterior(const Mutants& mutants, std::size_t set) const {
    std::vector<double> scores;
    for (const int kills : campaign_.sets[set].resampled_kills)
      scores.push_back(kills / static_cast<double>(mutants.size()));
    const auto count = [&](stats::Likelihood wanted) {
      return static_cast<std::size_t>(std::ranges::count_if(mutants, [&](const auto* judged) {
        const std::optional<stats::Posterior>& posterior = judged->sets[set].posterior;
        return posterior && posterior->verdict(plan_.settings().bands) == wanted;
      }));
    };
    using enum stats::Likelihood;
    return {stats::mean(scores),
            {stats::quantile(scores, 0.025), stats::quantile(scores, 0.975)},
            count(likely_killed),
            count(inconclusive),
            count(likely_not_killed)};
  }

  std::vector<TellingRow> telling_rows(const Mutants& mutants, std::size_t set) const {
    // The list is cut here so that it stays short enough to read in a report.
    constexpr std::size_t most_listed = 10;
    const ScoredSet& scored = campaign_.sets[set];
    const Task& task = plan_.subject().task;
    std::vector<TellingRow> rows;
    for (const auto& [input, told, groups] : stats::most_telling_inputs(
             vectors_of(mutants, set, &stats::DVectors::corrected), most_listed)) {
      const std::span<const float> target =
          scored.targets_in(plan_.subject())
              .subspan(input * task.target_width(), task.target_width());
      rows.push_back({scored.rows.empty() ? input : scored.rows[input],
                      std::vector<double>(target.begin(), target.end()), told, groups});
      if (!task.is_regression()) rows.back().target = task.describe(target);
    }
    return rows;
  }

  /// DeepCrime's scores are compared over the operators that count on both sets.
  Sensitivity compare_weak_set(std::size_t weak_set, const MutationResult& result) const {
    const std::string& name = campaign_.sets[weak_set].name;
    Sensitivity drop{name, sensitivity(result.test().k_score, at_key(result.sets, name).k_score)};
    if (!judges_training_set()) return drop;
    std::vector<DeepCrimeScore> strong;
    std::vector<DeepCrimeScore> weak;
    for (const OperatorResult& entry : result.operators) {
      const DeepCrimeScore on_test = deepcrime_of(entry.sets[Subject::test_index].second);
      const DeepCrimeScore on_weak = deepcrime_of(entry.sets[weak_set].second);
      if (!on_test.counts() || !on_weak.counts()) continue;
      strong.push_back(on_test);
      weak.push_back(on_weak);
    }
    drop.deepcrime_score =
        sensitivity(overall_score(strong, conventions_), overall_score(weak, conventions_));
    return drop;
  }

  const Plan& plan_;
  const Campaign& campaign_;
  const Conventions& conventions_;
};

}  // namespace

void add_scores(const Plan& plan, const Campaign& campaign, MutationResult& result) {
  CampaignScorer(plan, campaign).fill(result);
}

DamageScores damage_scores(const Damage& damage, const Task& task) {
  if (damage.instances == 0) return {};
  const auto count = static_cast<double>(damage.instances);
  return {damage.inputs / count,
          task.is_classification() ? std::optional(damage.classes / count) : std::nullopt};
}

}  // namespace deepassay::mutation
