// The published procedure: one population, with one mutation a generation.
#include <algorithm>

#include "core/parallel.hpp"
#include "data/view.hpp"
#include "methods/generation/pareto.hpp"
#include "methods/generation/searches.hpp"
#include "methods/generation/trial.hpp"

namespace deepassay::generation {
namespace {

using Population = std::vector<Candidate>;

constexpr std::size_t most_first_seeds = 1000;

/// Among equals the earlier one wins, so children go first.
Population select_survivors(const Trial& trial, Population all, bool by_fronts) {
  std::erase_if(all, [](const Candidate& candidate) { return candidate.form == nullptr; });
  const std::size_t count = std::min(all.size(), trial.study.settings().population);
  if (!by_fronts) {
    std::ranges::stable_sort(all, {}, [](const Candidate& candidate) {
      return std::pair(candidate.bearing.cells, candidate.margin);
    });
    all.resize(count);
    return all;
  }
  std::vector<Objectives> objectives(all.size());
  for_each_index(all.size(), trial.study.examiner.workers(), [&](std::size_t i) {
    objectives[i] = {static_cast<double>(all[i].bearing.cells), all[i].margin,
                     -trial.archive.sparseness(all[i])};
  });
  Population survivors;
  for (const std::size_t index : select_by_fronts(objectives, count))
    survivors.push_back(std::move(all[index]));
  return survivors;
}

std::vector<Trial::Order> first_seeds(const Trial& trial, Random& random) {
  const std::vector<Seed>& seeds = trial.study.seeds;
  std::vector<std::size_t> order = index_range(0, seeds.size());
  random.shuffle(order);
  std::ranges::stable_partition(
      order, [&](std::size_t index) { return trial.bearing(seeds[index].measures).cells < 5; });
  order.resize(std::min(order.size(), most_first_seeds));
  std::vector<Trial::Order> orders;
  orders.reserve(order.size());
  for (const std::size_t index : order) orders.push_back({seeds[index].form, true});
  return orders;
}

/// Replaces the worst parents, and those whose seed has a failure in the archive, by fresh seeds.
void repopulate(const Trial& trial, Population& parents, std::vector<Trial::Order>& orders,
                Random& random) {
  if (trial.archive.members().empty()) return;
  const std::size_t before = parents.size();
  parents.resize(before - std::min(before, 1 + random.below(9)));
  std::erase_if(parents, [&](const Candidate& parent) {
    return trial.archive.holds_seed(parent.form->seed);
  });
  std::vector<const Seed*> unused;
  for (const Seed& seed : trial.study.seeds) {
    if (!trial.archive.holds_seed(seed.form->seed)) unused.push_back(&seed);
  }
  const std::vector<Seed>& all = trial.study.seeds;
  for (std::size_t i = parents.size(); i < before; ++i)
    orders.push_back({unused.empty() ? all[random.below(all.size())].form
                                     : unused[random.below(unused.size())]->form,
                      true});
}

void search(Trial& trial, bool by_fronts) {
  Random random(trial.stream.child("seeds"));
  const Trial::Breed breed = [&](const Form& parent, Random& draws) {
    return trial.mutate(parent, draws);
  };
  Population parents = select_survivors(
      trial, trial.evaluate(first_seeds(trial, random), breed, by_fronts), by_fronts);
  while (!parents.empty() && !trial.is_over()) {
    std::vector<Trial::Order> orders;
    for (const Candidate& parent : parents) orders.push_back({parent.form});
    repopulate(trial, parents, orders, random);
    Population all = trial.evaluate(orders, breed, by_fronts);
    std::ranges::move(parents, std::back_inserter(all));
    parents = select_survivors(trial, std::move(all), by_fronts);
  }
}

}  // namespace

void genetic_search(Trial& trial) { search(trial, false); }

void nsga2_search(Trial& trial) { search(trial, true); }

}  // namespace deepassay::generation
