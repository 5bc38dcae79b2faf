#include "methods/mutation/scoring.hpp"

#include <algorithm>
#include <cmath>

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

void score_grid(const Mutants& mutants, const Campaign& campaign, const Conventions& conventions,
                OperatorScores& scores) {
  std::vector<Kill> on_train;
  for (const JudgedMutant* judged : mutants)
    on_train.push_back(kill_of(*judged, Subject::train_index));
  for (std::size_t set = 0; set < scores.sets.size(); ++set) {
    if (!campaign.sets[set].judged) continue;
    std::vector<Kill> on_set;
    for (const JudgedMutant* judged : mutants) {
      on_set.push_back(kill_of(*judged, set));
      scores.sets[set].tally.add(on_set.back().killed);
    }
    scores.sets[set].deepcrime = exhaustive_score(on_train, on_set, conventions);
  }
  scores.killability = scores.sets[Subject::train_index].tally.k_score();
}

void score_search(const FinishedSearch& searched, const Campaign& campaign,
                  const Conventions& conventions, OperatorScores& scores) {
  scores.binary_search = true;
  if (searched.sets.empty()) return;
  const std::optional<double> on_train = searched.sets[Subject::train_index].boundary();
  if (campaign.sets[Subject::train_index].judged)
    scores.killability = binary_killability(searched.search.range, on_train);
  for (std::size_t set = 0; set < scores.sets.size(); ++set) {
    std::vector<Probe> probes;
    for (const double value : searched.sets[set].probes()) {
      probes.push_back({value, kill_of(campaign.answer_to(*scores.kind, value), set).stable});
    }
    const Boundaries boundaries{searched.search.range, on_train, searched.sets[set].boundary()};
    scores.sets[set].boundary = boundaries.set;
    scores.sets[set].deepcrime = {binary_score(boundaries, conventions),
                                  binary_instability(boundaries, probes)};
  }
}

std::optional<OperatorScores> score_operator(const Operator& kind, const Plan& plan,
                                             const Campaign& campaign) {
  Mutants mutants;
  for (const JudgedMutant& judged : campaign.mutants) {
    if (judged.mutant.kind == &kind) mutants.push_back(&judged);
  }
  if (mutants.empty()) return std::nullopt;
  std::erase_if(mutants, [](const JudgedMutant* judged) { return judged->sets.empty(); });

  OperatorScores scores{.kind = &kind, .sets = std::vector<OperatorOnSet>(campaign.sets.size())};
  const auto searched = std::ranges::find(campaign.searches, &kind,
                                          [](const FinishedSearch& s) { return s.search.kind; });
  if (searched == campaign.searches.end()) {
    score_grid(mutants, campaign, plan.settings().conventions, scores);
  } else {
    score_search(*searched, campaign, plan.settings().conventions, scores);
  }
  if (kind.range == nullptr) return scores;
  const SearchRange range =
      scores.binary_search ? searched->search.range : kind.range(plan.context());
  for (std::size_t set = 0; set < scores.sets.size(); ++set) {
    scores.sets[set].reversals = find_reversals(mutants, set, range);
  }
  return scores;
}

/// Over the operators that count on both sets.
std::optional<double> deepcrime_sensitivity(const Scoring& scoring, std::size_t weak_set,
                                            const Conventions& conventions) {
  std::vector<DeepCrimeScore> strong;
  std::vector<DeepCrimeScore> weak;
  for (const OperatorScores& scores : scoring.operators) {
    const DeepCrimeScore& on_test = scores.sets[Subject::test_index].deepcrime;
    const DeepCrimeScore& on_weak = scores.sets[weak_set].deepcrime;
    if (!on_test.counts() || !on_weak.counts()) continue;
    strong.push_back(on_test);
    weak.push_back(on_weak);
  }
  return sensitivity(overall_score(strong, conventions), overall_score(weak, conventions));
}

}  // namespace

Scoring score_campaign(const Plan& plan, const Campaign& campaign) {
  const Conventions& conventions = plan.settings().conventions;
  Scoring scoring;
  for (const Operator& kind : *plan.settings().registry) {
    if (auto scores = score_operator(kind, plan, campaign))
      scoring.operators.push_back(std::move(*scores));
  }
  for (std::size_t set = 0; set < campaign.sets.size(); ++set) {
    SetScores& overall = scoring.sets.emplace_back();
    std::vector<DeepCrimeScore> by_operator;
    for (const OperatorScores& scores : scoring.operators) {
      overall.tally += scores.sets[set].tally;
      by_operator.push_back(scores.sets[set].deepcrime);
      if (by_operator.back().counts()) ++overall.deepcrime_operators;
    }
    if (campaign.sets[Subject::train_index].judged)
      overall.deepcrime = overall_score(by_operator, conventions);
  }
  if (campaign.weak_set) {
    scoring.k_sensitivity = sensitivity(scoring.sets[Subject::test_index].tally.k_score(),
                                        scoring.sets[*campaign.weak_set].tally.k_score());
    if (campaign.sets[Subject::train_index].judged)
      scoring.deepcrime_sensitivity =
          deepcrime_sensitivity(scoring, *campaign.weak_set, conventions);
  }
  return scoring;
}

}  // namespace deepassay::mutation
