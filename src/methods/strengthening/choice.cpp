#include "methods/strengthening/choice.hpp"

#include <algorithm>
#include <numeric>

#include "stats/describe.hpp"

namespace deepassay::improve {
namespace {

constexpr std::size_t base_set = 0;
constexpr std::size_t pool_set = 1;
constexpr std::size_t most_for_a_mutant = 100;

/// An input is one that the originals get right if 7 in 10 do, or if their error is no larger than
/// on 9 in 10 of the inputs.
double floor_for(const Task& task, const Grades& originals) {
  if (task.is_classification()) return 0.7;
  std::vector<double> means(originals[0].size());
  for (const std::vector<double>& instance : originals) {
    for (std::size_t i = 0; i < means.size(); ++i)
      means[i] += instance[i] / static_cast<double>(originals.size());
  }
  return stats::quantile(std::move(means), 0.1);
}

/// Turns the rankings' rows into indices of the list that it returns.
std::vector<std::size_t> shortlist_of(std::vector<Record>& records) {
  std::map<std::size_t, std::size_t> indices;
  std::vector<std::size_t> rows;
  for (Record& record : records) {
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
  std::vector<std::vector<Job>> groups{instances_of(plan, nullptr, Role::search)};
  for (const mutation::Mutant* mutant : mutants)
    groups.push_back(instances_of(plan, mutant, Role::search));
  return groups;
}

std::vector<Pick> choose_inputs(const mutation::Plan& plan, Runner& runner, const Choice& choice) {
  const std::size_t count = plan.settings().instances;
  std::vector<std::vector<Job>> groups = search_groups(plan, choice.mutants);
  for (std::vector<Job>& group : groups)
    group.erase(group.begin(), group.begin() + static_cast<std::ptrdiff_t>(choice.first_instance));
  const Jury jury(plan, runner, {choice.base, choice.pool}, groups, "choosing");

  // The pool is read twice, so that only the shortlist's grades are ever held for all mutants.
  std::vector<Record> records(groups.size());
  jury.revisit(0, 1, [&](std::size_t, const std::vector<Instance>& originals) {
    const Grades grades = jury.grades(originals, pool_set);
    const Ranker ranker(grades, floor_for(plan.subject().task, grades));
    jury.revisit(1, groups.size(), [&](std::size_t model, const std::vector<Instance>& instances) {
      records[model].rankings = ranker.rank(jury.grades(instances, pool_set), most_for_a_mutant);
    });
  });
  const std::vector<std::size_t> shortlist = shortlist_of(records);
  jury.revisit(0, groups.size(), [&](std::size_t model, const std::vector<Instance>& instances) {
    for (const std::vector<double>& grades : jury.grades(instances, base_set))
      records[model].sums.push_back(std::reduce(grades.begin(), grades.end()));
    for (const std::vector<double>& grades : jury.grades(instances, pool_set)) {
      std::ranges::transform(shortlist, std::back_inserter(records[model].grades.emplace_back()),
                             [&](std::size_t row) { return grades[row]; });
    }
  });

  // At this effect size, 20 new instances on each side miss the kill about once in a thousand
  // times.
  const Goal goal{std::min(3.5, 2.6 * stats::critical_effect(plan.kill_rule(), count, count)),
                  choice.most_inputs, plan.subject().task.is_classification() ? 1.0 : 0.0};
  std::vector<Pick> picks = pick_inputs(records[0], std::span(records).subspan(1), goal);
  for (Pick& pick : picks) pick.candidate = shortlist[pick.candidate];
  return picks;
}

}  // namespace deepassay::improve
