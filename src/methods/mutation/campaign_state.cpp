#include "methods/mutation/campaign_state.hpp"

#include <algorithm>

#include "stats/early_stopping.hpp"

namespace deepassay::mutation {

std::span<const float> ScoredSet::targets_in(const Subject& subject) const {
  return rows.empty() ? subject.sets[source].data->targets() : targets;
}

double ScoredSet::measure(const Subject& subject, const Instance& instance) const {
  if (rows.empty() || instance.status != Instance::Status::trained)
    return instance.measure(subject.metric, subject, source);
  return subject.metric.of(subject.task, targets, instance.outcomes[source].select(rows));
}

Damage& Damage::operator+=(const Damage& other) {
  instances += other.instances;
  inputs += other.inputs;
  classes += other.classes;
  return *this;
}

bool JudgedMutant::is_killed_by_any_set() const {
  return std::ranges::any_of(sets, [](const SetVerdict& set) { return set.verdict.killed; });
}

void Campaign::score_only_test_set() {
  for (ScoredSet& set : sets) set.judged = &set == &sets[Subject::test_index];
  weak_set.reset();
}

std::optional<std::array<double, 2>> k_score_interval(std::span<const JudgedMutant> mutants) {
  std::vector<double> chances;
  std::size_t unknown = 0;
  for (const JudgedMutant& judged : mutants) {
    if (judged.is_scored()) {
      const SetVerdict& test = judged.sets[Subject::test_index];
      chances.push_back(test.kill_probability.value_or(test.verdict.killed ? 1 : 0));
    } else if (judged.status == MutantStatus::open && judged.mutant.kind != nullptr) {
      if (judged.open_chance) chances.push_back(*judged.open_chance);
      unknown += judged.open_chance ? 0 : 1;
    }
  }
  const auto all = static_cast<double>(chances.size() + unknown);
  if (all == 0) return std::nullopt;
  const auto [least, most] = stats::kill_count_interval(chances);
  return std::array{static_cast<double>(least) / all, static_cast<double>(most + unknown) / all};
}

std::size_t Campaign::triviality_set() const {
  return sets[Subject::train_index].judged ? Subject::train_index : Subject::test_index;
}

std::vector<JudgedMutant*> Campaign::with_verdicts() {
  std::vector<JudgedMutant*> all{&control};
  for (JudgedMutant& judged : mutants) all.push_back(&judged);
  std::erase_if(all, [](const JudgedMutant* judged) { return judged->sets.empty(); });
  return all;
}

const JudgedMutant& Campaign::answer_to(const Operator& kind, double value) const {
  const JudgedMutant& probe = *std::ranges::find_if(mutants, [&](const JudgedMutant& judged) {
    return judged.mutant.kind == &kind && judged.mutant.value == value;
  });
  if (probe.status != MutantStatus::duplicate) return probe;
  return *std::ranges::find_if(mutants, [&](const JudgedMutant& judged) {
    return judged.mutant.id == probe.mutant.same_as;
  });
}

}  // namespace deepassay::mutation
