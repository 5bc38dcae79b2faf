#include "methods/strengthening/choice.hpp"

#include <algorithm>
#include <numeric>

#include "stats/describe.hpp"

namespace deepassay::strengthening {
namespace {

constexpr std::size_t base_set = 0;
constexpr std::size_t pool_set = 1;
/// This bounds the shortlist, whose scores are held for every instance of every mutant.
constexpr std::size_t most_for_a_mutant = 100;

/// The originals count as right on an input if 7 in 10 do, or if their error is no larger than
/// on 9 in 10 of the inputs.
double floor_for(const Task& task, const InputScores& originals) {
  if (!task.has_error_threshold()) return 0.7;
  std::vector<double> means(originals[0].size());
  for (const std::vector<double>& instance : originals) {
    for (std::size_t i = 0; i < means.size(); ++i)
      means[i] += instance[i] / static_cast<double>(originals.size());
  }
  return stats::quantile(std::move(means), 0.1);
}

/// Turns the rankings' rows into indices of the list that it returns.
std::vector<std::size_t> shortlist_of(std::vector<ModelScores>& records) {
  std::map<std::size_t, std::size_t> indices;
  std::vector<std::size_t> rows;
  for (ModelScores& record : records) {
    for (std::vector<std::size_t>& ranking : record.rankings) {
      for (std::size_t& row : ranking) {
        const auto [entry, is_new] = indices.emplace(row, rows.size());
        if (is_new) rows.push_back(row);
        row = entry->second;
      }
    }
  }
  return rows;
}

}  // namespace

std::vector<std::vector<Job>> search_groups(const mutation::Plan& plan,
                                            const std::vector<const mutation::Mutant*>& mutants) {
  std::vector<std::vector<Job>> groups{instances_of(plan, nullptr, InstanceRole::search)};
  for (const mutation::Mutant* mutant : mutants)
    groups.push_back(instances_of(plan, mutant, InstanceRole::search));
  return groups;
}

std::vector<PickedInput> choose_inputs(const mutation::Plan& plan, Runner& runner,
                                       const ChoiceRequest& choice) {
  const std::size_t count = plan.settings().instances;
  std::vector<std::vector<Job>> groups = search_groups(plan, choice.mutants);
  for (std::vector<Job>& group : groups)
    group.erase(group.begin(), group.begin() + static_cast<std::ptrdiff_t>(choice.first_instance));
  const ExtraSetEvaluator evaluator(plan, runner, {choice.base, choice.pool}, groups, "choosing");

  // The pool is read twice, so that only the shortlist's scores are ever held for all mutants.
  std::vector<ModelScores> records(groups.size());
  evaluator.revisit(0, 1, [&](std::size_t, const std::vector<Instance>& originals) {
    const InputScores scores = evaluator.input_scores(originals, pool_set);
    const InputRanker ranker(scores, floor_for(plan.subject().task, scores));
    evaluator.revisit(
        1, groups.size(), [&](std::size_t model, const std::vector<Instance>& instances) {
          records[model].rankings =
              ranker.rank(evaluator.input_scores(instances, pool_set), most_for_a_mutant);
        });
  });
  const std::vector<std::size_t> shortlist = shortlist_of(records);
  evaluator.revisit(
      0, groups.size(), [&](std::size_t model, const std::vector<Instance>& instances) {
        for (const std::vector<double>& scores : evaluator.input_scores(instances, base_set))
          records[model].sums.push_back(std::reduce(scores.begin(), scores.end()));
        for (const std::vector<double>& scores : evaluator.input_scores(instances, pool_set)) {
          std::ranges::transform(shortlist,
                                 std::back_inserter(records[model].scores.emplace_back()),
                                 [&](std::size_t row) { return scores[row]; });
        }
      });

  // At this effect size, 20 new instances on each side miss the kill about once in a thousand
  // times.
  const SelectionGoal goal{
      std::min(3.5, 2.6 * stats::critical_effect(plan.kill_rule(), count, count)),
      choice.most_inputs, plan.subject().task.has_error_threshold() ? 0.0 : 1.0};
  std::vector<PickedInput> picks = pick_inputs(records[0], std::span(records).subspan(1), goal);
  for (PickedInput& pick : picks) pick.candidate = shortlist[pick.candidate];
  return picks;
}

}  // namespace deepassay::strengthening
