#include "methods/repair/judging.hpp"

#include <algorithm>

#include "stats/distributions.hpp"
#include "stats/kill.hpp"

namespace deepassay::repair {
namespace {

double fraction_passed(const Passes& passes) {
  return static_cast<double>(std::ranges::count(passes, true)) / static_cast<double>(passes.size());
}

/// Failures of one seed tend to pass together, so with `seeds` each seed counts once in the test,
/// on the side that more of its failures take.
PairedChange mcnemar(const Passes& before, const Passes& after, const Names& seeds = {}) {
  PairedChange change;
  std::map<std::string, int> gains;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == after[i]) continue;
    ++(after[i] ? change.fixed : change.broken);
    gains[seeds.empty() ? std::to_string(i) : seeds[i]] += after[i] ? 1 : -1;
  }
  std::size_t won = 0;
  std::size_t lost = 0;
  for (const auto& [seed, gain] : gains) {
    if (gain != 0) ++(gain > 0 ? won : lost);
  }
  change.p = stats::mcnemar_p(won, lost);
  change.better = change.p < stats::significance_level && won > lost;
  change.worse = change.p < stats::significance_level && won < lost;
  return change;
}

}  // namespace

Subject with_test_set(Subject subject, std::shared_ptr<const Dataset> data) {
  subject.sets[Subject::test_index].data = std::move(data);
  return subject;
}

Passes RepairJudge::passes(const std::shared_ptr<const Model>& model,
                           const std::shared_ptr<const Dataset>& data) const {
  const Subject own = with_test_set(subject, data);
  const Evaluator evaluator(own, model, {.threshold = threshold, .workers = workers});
  Passes found;
  for (const Judgement& judgement : evaluator.judge_rows(index_range(0, data->rows())))
    found.push_back(!judgement.fails);
  return found;
}

void RepairJudge::judge(const Models& models, const FailureSet& held_out,
                        const std::shared_ptr<const Dataset>& test,
                        std::span<const Passes> withstood, RepairResult& result) const {
  const std::array scores{&result.before, &result.repaired, &result.control};
  std::array<Passes, 3> on_failures;
  std::array<Passes, 3> on_test;
  for (std::size_t i = 0; i < models.size(); ++i) {
    on_failures.at(i) = passes(models.at(i), held_out.data);
    on_test.at(i) = passes(models.at(i), test);
    const Outcomes outcomes = models.at(i)->evaluate(DataView::of(test));
    *scores.at(i) = {fraction_passed(on_failures.at(i)), fraction_passed(on_test.at(i)),
                     subject.metric.of(subject.task, test->targets(), outcomes),
                     mcnemar(on_test[0], on_test.at(i))};
    if (!withstood.empty()) scores.at(i)->fresh_failures = std::ranges::count(withstood[i], false);
  }
  result.against_control = {mcnemar(on_failures[2], on_failures[1], held_out.seeds),
                            mcnemar(on_test[2], on_test[1])};
  if (!withstood.empty()) {
    result.fresh_seeds = withstood[0].size();
    result.against_control.fresh_search = mcnemar(withstood[2], withstood[1]);
  }
  result.test_inputs = test->rows();
  result.test_inputs_left_out = subject.test()->rows() - test->rows();
  result.regressed = result.repaired.test_change.worse;
  result.recommended = !result.objection();
}

}  // namespace deepassay::repair
