// Features cost far less than the model does. So a child is first moved towards the target by its
// features alone, and the model's answers are spent on making it fail.
#include <algorithm>
#include <queue>

#include "methods/generation/searches.hpp"
#include "methods/generation/trial.hpp"

namespace deepassay::generation {
namespace {

constexpr std::size_t children_of_lineage = 5;
constexpr int steering_tries = 40;
constexpr std::size_t most_steps = 6;
/// Generations without progress, after which a lineage makes way for another seed.
constexpr int patience = 10;
/// Fresh lineages give the most varied failures, so they get this share of the budget.
constexpr double share_before_branching = 0.85;
constexpr std::size_t branches_of_failure = 3;

struct Position {
  Form form;
  Bearing bearing;

  /// The way left over the change that the guards still allow, so thrifty steps are preferred.
  double effort() const { return bearing.gap / (1.1 - form->strain); }
};

/// Takes the mutations that bring it nearer, and once it is near a few that keep it so.
Form steer(const Trial& trial, const Form& parent, Random& random) {
  const Specimen& seed = trial.study.origin(*parent);
  Position current{parent, trial.bearing(trial.study.survey.measure(*parent))};
  std::size_t steps = 1 + random.below(most_steps);
  for (int attempt = 1; attempt <= steering_tries && steps > 0; ++attempt) {
    Form form = trial.study.domain().mutate(*current.form, seed, attempt, random);
    if (form == nullptr) continue;
    const Bearing bearing = trial.bearing(trial.study.survey.measure(*form));
    Position next{std::move(form), bearing};
    const bool stays_near = current.bearing.cells <= 1 && bearing.cells <= current.bearing.cells;
    if (stays_near) --steps;
    if (stays_near || next.effort() < current.effort()) current = std::move(next);
  }
  return current.form != parent ? current.form : nullptr;
}

/// Lower is better. Far away only the way counts; next to the target, so does the margin.
double cost_of(const Candidate& candidate) {
  const double effort = Position{candidate.form, candidate.bearing}.effort();
  if (candidate.bearing.cells > 1) return 1e6 + (5 * effort);
  return candidate.margin + (5 * candidate.bearing.gap) + (candidate.bearing.cells == 1 ? 5 : 0);
}

bool has_failed_on_target(const Candidate& candidate) {
  return candidate.fails() && candidate.bearing.cells == 0;
}

/// The descendants of one seed, of which only the best lives on.
struct Lineage {
  std::size_t seed = 0;
  /// 0 for a place that is free.
  std::size_t number = 0;
  Candidate best;
  double cost_at_last_progress = std::numeric_limits<double>::infinity();
  int idle_generations = 0;
  /// It starts from a failure, and wanders away from it for as long as a lineage may idle.
  bool is_branch = false;

  bool has_arrived() const { return has_failed_on_target(best); }

  void take(std::span<Candidate> children) {
    for (Candidate& child : children) {
      if (child.form == nullptr) continue;
      if (has_arrived() ? is_branch && has_failed_on_target(child)
                        : best.form == nullptr || cost_of(child) <= cost_of(best))
        best = std::move(child);
    }
    if (best.form == nullptr) return;
    if (cost_of(best) < cost_at_last_progress - 0.5) {
      cost_at_last_progress = cost_of(best);
      idle_generations = 0;
    } else {
      ++idle_generations;
    }
  }
};

/// Hands out the most promising seed. One that was tried comes back later, and the later the
/// worse it did.
class SeedQueue {
 public:
  explicit SeedQueue(const Trial& trial) : tries_(trial.study.seeds.size()) {
    for (std::size_t index = 0; index < tries_.size(); ++index) {
      const Seed& seed = trial.study.seeds[index];
      waiting_.emplace(trial.bearing(seed.measures).gap + (seed.log_odds / 4), index);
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
    const double shortfall = lineage.best.bearing.gap + (lineage.best.fails() ? 0 : 2);
    waiting_.emplace(now_ + (++tries_[lineage.seed] * (1 + (2 * shortfall))), lineage.seed);
  }

 private:
  using Entry = std::pair<double, std::size_t>;

  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting_;
  std::vector<double> tries_;
  double now_ = 0;
};

/// The failures to branch from, to be taken from the back: those on target first, each in turn.
std::vector<Candidate> branching_order(const Archive& archive) {
  std::vector<Candidate> order;
  for (std::size_t round = 0; round < branches_of_failure; ++round)
    order.insert(order.end(), archive.members().begin(), archive.members().end());
  std::ranges::stable_sort(order, {}, has_failed_on_target);
  return order;
}

/// Starts lineages from seeds, and late in the search from failures.
class Starts {
 public:
  std::optional<Lineage> next(const Trial& trial, SeedQueue& seeds) {
    if (!to_branch_ && trial.share_spent() >= share_before_branching)
      to_branch_ = branching_order(trial.archive);
    if (to_branch_ && !to_branch_->empty() && !trial.archive.is_full_on_target()) {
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

/// Whether it has ended; its seed then waits for another turn.
bool retires(const Lineage& lineage, SeedQueue& queue) {
  if (lineage.best.form == nullptr) return true;
  if (lineage.is_branch) return lineage.idle_generations >= patience;
  const bool ends = lineage.has_arrived() || lineage.idle_generations >= patience;
  if (ends) queue.give_back(lineage);
  return ends;
}

}  // namespace

void steered_search(Trial& trial) {
  const Trial::Breed breed = [&](const Form& parent, Random& random) {
    return steer(trial, parent, random);
  };
  SeedQueue queue(trial);
  std::vector<Lineage> lineages;
  Starts starts;
  while (!trial.is_over()) {
    while (lineages.size() < trial.study.settings().population / children_of_lineage) {
      std::optional<Lineage> next = starts.next(trial, queue);
      if (!next) break;
      lineages.push_back(std::move(*next));
    }
    if (lineages.empty()) return;
    std::vector<Trial::Order> orders;
    for (const Lineage& lineage : lineages) {
      if (lineage.best.form == nullptr) {
        orders.push_back({trial.study.seeds[lineage.seed].form, true});
      } else {
        orders.insert(orders.end(), children_of_lineage,
                      {lineage.best.form, false, lineage.number});
      }
    }
    std::vector<Candidate> candidates = trial.evaluate(orders, breed);
    std::size_t first = 0;
    for (Lineage& lineage : lineages) {
      const std::size_t count = lineage.best.form == nullptr ? 1 : children_of_lineage;
      lineage.take(std::span(candidates).subspan(first, count));
      first += count;
    }
    std::erase_if(lineages, [&](const Lineage& lineage) { return retires(lineage, queue); });
  }
}

}  // namespace deepassay::generation
