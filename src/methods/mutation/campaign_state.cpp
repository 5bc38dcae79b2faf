#include "methods/mutation/campaign_state.hpp"

#include <algorithm>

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
