// Features cost far less than the model does. So a child is first moved towards the target by its
// features alone, and the model's answers are spent on making it fail.
//
// Each lineage has its own number, and the archive keeps one failure for each number, so no lineage
// can fill it with near copies. A seed is in the queue or has one lineage, and never both. A seed
// that fails as it is represented does not return to the queue.
#include <algorithm>
#include <queue>

#include "methods/generation/search_run.hpp"
#include "methods/generation/searches.hpp"

namespace deepassay::generation {
namespace {

/// With this many children each, the default population of 100 has 20 lineages.
constexpr std::size_t children_of_lineage = 5;
/// This bounds the time that one evaluation spends on measuring features.
constexpr int steering_tries = 40;
/// Near the target a child takes a random number of steps up to this, so that children differ by
/// both small and large changes.
constexpr std::size_t most_steps = 6;
/// After this many generations without progress, a lineage makes way for another seed.
constexpr int patience = 10;
/// Fresh lineages give the most varied failures, so they get this fraction of the budget.
constexpr double fraction_before_branching = 0.85;
/// Each archived failure starts only a few branches, so that the late budget is spread over them.
constexpr std::size_t branches_of_failure = 3;

struct Waypoint {
  GenomePtr genome;
  TargetDistance to_target;

  /// Divides the remaining distance by the change that the guards still allow, so that a step
  /// which changes the input less is preferred.
  double effort() const { return to_target.gap / (1.1 - genome->change_used); }
};

/// Keeps the mutations that bring a child nearer to the target, and then a few that keep it near.
GenomePtr steer(const SearchRun& run, const GenomePtr& parent, Random& random) {
  const Genome& seed = run.mapped.origin(*parent);
  Waypoint current{parent, run.to_target(*parent)};
  std::size_t steps = 1 + random.below(most_steps);
  for (int attempt = 1; attempt <= steering_tries && steps > 0; ++attempt) {
    GenomePtr genome = run.mapped.domain().mutate(*current.genome, seed, attempt, random);
    if (genome == nullptr) continue;
    const TargetDistance to_target = run.to_target(*genome);
    Waypoint next{std::move(genome), to_target};
    const bool stays_near =
        current.to_target.cells <= 1 && to_target.cells <= current.to_target.cells;
    if (stays_near) --steps;
    if (stays_near || next.effort() < current.effort()) current = std::move(next);
  }
  return current.genome != parent ? current.genome : nullptr;
}

/// Lower is better. Far from the target only the distance counts; near it, so does the margin.
double cost_of(const Candidate& candidate) {
  const double effort = Waypoint{candidate.genome, candidate.to_target}.effort();
  if (candidate.to_target.cells > 1) return 1e6 + (5 * effort);
  return candidate.margin + (5 * candidate.to_target.gap) +
         (candidate.to_target.cells == 1 ? 5 : 0);
}

bool has_failed_on_target(const Candidate& candidate) {
  return candidate.fails() && candidate.to_target.cells == 0;
}

/// The descendants of one seed, of which only the best lives on.
struct Lineage {
  std::size_t seed = 0;
  /// Numbers start at 1.
  std::size_t number = 0;
  Candidate best;
  double cost_at_last_progress = std::numeric_limits<double>::infinity();
  int idle_generations = 0;
  /// A branch starts from a failure, and walks on among failures until its patience runs out.
  bool is_branch = false;

  bool has_arrived() const { return has_failed_on_target(best); }

  void take(std::span<Candidate> children) {
    for (Candidate& child : children) {
      if (child.genome == nullptr) continue;
      if (has_arrived() ? is_branch && has_failed_on_target(child)
                        : best.genome == nullptr || cost_of(child) <= cost_of(best))
        best = std::move(child);
    }
    if (best.genome == nullptr) return;
    if (cost_of(best) < cost_at_last_progress - 0.5) {
      cost_at_last_progress = cost_of(best);
      idle_generations = 0;
    } else {
      ++idle_generations;
    }
  }
};

/// Hands out the most promising seed. A seed that was tried returns to the queue, and waits the
/// longer the worse it did.
class SeedQueue {
 public:
  explicit SeedQueue(const SearchRun& run) : tries_(run.seeds.size()) {
    for (std::size_t index = 0; index < tries_.size(); ++index) {
      const Seed& seed = run.seeds[index];
      waiting_.emplace(run.to_target(*seed.genome, seed.measures).gap + (seed.log_odds / 4), index);
    }
  }

  bool empty() const { return waiting_.empty(); }
  std::size_t next() {
    const std::size_t seed = waiting_.top().second;
    now_ = waiting_.top().first;
    waiting_.pop();
    return seed;
  }
  void give_back(const Lineage& lineage) {
    const double shortfall = lineage.best.to_target.gap + (lineage.best.fails() ? 0 : 2);
    waiting_.emplace(now_ + (++tries_[lineage.seed] * (1 + (2 * shortfall))), lineage.seed);
  }

 private:
  using WaitingSeed = std::pair<double, std::size_t>;

  std::priority_queue<WaitingSeed, std::vector<WaitingSeed>, std::greater<>> waiting_;
  std::vector<double> tries_;
  double now_ = 0;
};

/// Lists the failures to branch from. They are taken from the back, so those on target go first.
std::vector<Candidate> branching_order(const FailureArchive& archive) {
  std::vector<Candidate> order;
  for (std::size_t round = 0; round < branches_of_failure; ++round)
    order.insert(order.end(), archive.members().begin(), archive.members().end());
  std::ranges::stable_sort(order, {}, has_failed_on_target);
  return order;
}

/// Starts lineages from seeds, and late in the search from failures.
class Starts {
 public:
  std::optional<Lineage> next(const SearchRun& run, SeedQueue& seeds) {
    if (!to_branch_ && run.fraction_spent() >= fraction_before_branching)
      to_branch_ = branching_order(run.archive);
    if (to_branch_ && !to_branch_->empty() && !run.archive.is_full_on_target()) {
      Lineage branch{.number = ++started_, .best = to_branch_->back(), .is_branch = true};
      to_branch_->pop_back();
      return branch;
    }
    if (seeds.empty()) return std::nullopt;
    return Lineage{.seed = seeds.next(), .number = ++started_};
  }

 private:
  std::optional<std::vector<Candidate>> to_branch_;
  std::size_t started_ = 0;
};

/// Returns whether the lineage has ended, and if so gives its seed back to the queue.
bool retires(const Lineage& lineage, SeedQueue& queue) {
  if (lineage.best.genome == nullptr) return true;
  if (lineage.is_branch) return lineage.idle_generations >= patience;
  const bool ends = lineage.has_arrived() || lineage.idle_generations >= patience;
  if (ends) queue.give_back(lineage);
  return ends;
}

}  // namespace

void steered_search(SearchRun& run) {
  const SearchRun::Breed breed = [&](const GenomePtr& parent, Random& random) {
    return steer(run, parent, random);
  };
  SeedQueue queue(run);
  std::vector<Lineage> lineages;
  Starts starts;
  while (!run.is_over()) {
    while (lineages.size() < run.mapped.settings().population / children_of_lineage) {
      std::optional<Lineage> next = starts.next(run, queue);
      if (!next) break;
      lineages.push_back(std::move(*next));
    }
    if (lineages.empty()) return;
    std::vector<Proposal> proposals;
    for (const Lineage& lineage : lineages) {
      if (lineage.best.genome == nullptr) {
        proposals.push_back({run.seeds[lineage.seed].genome, true});
      } else {
        proposals.insert(proposals.end(), children_of_lineage,
                         {lineage.best.genome, false, lineage.number});
      }
    }
    std::vector<Candidate> candidates = run.evaluate(proposals, false, breed);
    std::size_t first = 0;
    for (Lineage& lineage : lineages) {
      const std::size_t count = lineage.best.genome == nullptr ? 1 : children_of_lineage;
      lineage.take(std::span(candidates).subspan(first, count));
      first += count;
    }
    std::erase_if(lineages, [&](const Lineage& lineage) { return retires(lineage, queue); });
  }
}

}  // namespace deepassay::generation
