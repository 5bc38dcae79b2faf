// DeepAtash's searches: one population, in which each parent has one child in each generation.
//
// They differ from that tool's. All searches share our guards and our archive, whose distances are
// never stale. The margin is in logits, which do not saturate, and an input outside the map keeps a
// finite distance. A text is embedded from its own words, and the sentiment guard keeps its sign.
// Our autoencoder is dense with 16 dimensions, where the tool's is convolutional with 2.
#include <algorithm>

#include "core/parallel.hpp"
#include "data/view.hpp"
#include "methods/generation/pareto.hpp"
#include "methods/generation/search_run.hpp"
#include "methods/generation/searches.hpp"

namespace deepassay::generation {
namespace {

using Population = std::vector<Candidate>;

/// Seeds cost no evaluations, but they do cost time, so a large set is not tried whole.
constexpr std::size_t most_first_seeds = 1000;

/// Among equal candidates the earlier one wins, so callers put the children first.
Population select_survivors(const SearchRun& run, Population all, bool by_fronts) {
  std::erase_if(all, [](const Candidate& candidate) { return candidate.genome == nullptr; });
  const std::size_t count = std::min(all.size(), run.mapped.settings().population);
  if (!by_fronts) {
    std::ranges::stable_sort(all, {}, [](const Candidate& candidate) {
      return std::pair(candidate.to_target.cells, candidate.margin);
    });
    all.resize(count);
    return all;
  }
  std::vector<Objectives> objectives(all.size());
  for_each_index(all.size(), run.mapped.evaluator.workers(), [&](std::size_t i) {
    objectives[i] = {static_cast<double>(all[i].to_target.cells), all[i].margin,
                     -run.archive.sparseness(all[i])};
  });
  Population survivors;
  for (const std::size_t index : select_by_fronts(objectives, count))
    survivors.push_back(std::move(all[index]));
  return survivors;
}

std::vector<Proposal> first_seeds(const SearchRun& run, Random& random) {
  const std::vector<Seed>& seeds = run.seeds;
  std::vector<std::size_t> order = index_range(0, seeds.size());
  random.shuffle(order);
  std::ranges::stable_partition(order, [&](std::size_t index) {
    return run.to_target(*seeds[index].genome, seeds[index].measures).cells < 5;
  });
  order.resize(std::min(order.size(), most_first_seeds));
  std::vector<Proposal> proposals;
  proposals.reserve(order.size());
  for (const std::size_t index : order) proposals.push_back({seeds[index].genome, true});
  return proposals;
}

/// Replaces the worst parents, and those whose seed has a failure in the archive, by fresh seeds.
void repopulate(const SearchRun& run, Population& parents, std::vector<Proposal>& proposals,
                Random& random) {
  if (run.archive.members().empty()) return;
  const std::size_t before = parents.size();
  parents.resize(before - std::min(before, 1 + random.below(9)));
  std::erase_if(parents, [&](const Candidate& parent) {
    return run.archive.holds_seed(parent.genome->seed);
  });
  std::vector<const Seed*> unused;
  for (const Seed& seed : run.seeds) {
    if (!run.archive.holds_seed(seed.genome->seed)) unused.push_back(&seed);
  }
  const std::vector<Seed>& all = run.seeds;
  for (std::size_t i = parents.size(); i < before; ++i)
    proposals.push_back({unused.empty() ? all[random.below(all.size())].genome
                                        : unused[random.below(unused.size())]->genome,
                         true});
}

void search(SearchRun& run, bool by_fronts) {
  Random random(run.stream.child("seeds"));
  Population parents =
      select_survivors(run, run.evaluate(first_seeds(run, random), by_fronts), by_fronts);
  while (!parents.empty() && !run.is_over()) {
    std::vector<Proposal> proposals;
    for (const Candidate& parent : parents) proposals.push_back({parent.genome});
    repopulate(run, parents, proposals, random);
    Population all = run.evaluate(proposals, by_fronts);
    std::ranges::move(parents, std::back_inserter(all));
    parents = select_survivors(run, std::move(all), by_fronts);
  }
}

}  // namespace

void genetic_search(SearchRun& run) { search(run, false); }

void nsga2_search(SearchRun& run) { search(run, true); }

}  // namespace deepassay::generation
