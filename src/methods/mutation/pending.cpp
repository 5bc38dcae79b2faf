#include "methods/mutation/pending.hpp"

#include <algorithm>
#include <limits>

#include "stats/describe.hpp"
#include "stats/early_stopping.hpp"
#include "stats/power.hpp"

namespace deepassay::mutation {
namespace {

/// Whether a difference rests on one training of each side. An operator that draws rows or weights
/// gives each instance a training of its own, even if they end alike.
bool compares_two_trainings(const JudgedMutant& judged, const Plan& plan,
                            const Campaign& campaign) {
  const Operator* kind = judged.mutant.kind;
  if (!campaign.identical_originals || plan.settings().deterministic || kind == nullptr ||
      kind->damages_data || kind->post_training || judged.status == MutantStatus::diverged)
    return false;
  const auto is_steady = [](const SetVerdict& set) {
    return set.values.empty() || stats::sample_variance(set.values) == 0;
  };
  const auto differs = [](const SetVerdict& set) {
    return set.verdict.killed || set.verdict.better;
  };
  return std::ranges::all_of(judged.sets, is_steady) && std::ranges::any_of(judged.sets, differs);
}

void give_verdict(const Plan& plan, const ScoredSet& scored, SetVerdict& set) {
  if (set.kill_probability) {
    set.verdict.killed = stats::predicted_kill(*set.kill_probability) == true;
    return;
  }
  // One instance that diverges decides, however few there are.
  set.verdict =
      stats::all_finite(set.values)
          ? stats::judge(scored.originals, set.values, plan.kill_rule(scored.least_difference))
          : stats::KillOutcome{.p = 0, .killed = true, .diverged = true};
  // Divergence is as clear as a difference gets.
  const double effect =
      set.verdict.diverged ? std::numeric_limits<double>::infinity() : set.verdict.effect_size;
  const auto instances = static_cast<int>(plan.settings().instances);
  set.power = stats::power(effect, instances);
  set.deepcrime_power = stats::deepcrime_power(effect, instances);
}

JudgedMutant left_open(const PendingMutant& pending, std::optional<double> chance) {
  const std::size_t count = pending.instances.size();
  std::string reason = "the budget ended " + (count == 0 ? std::string("before its first instance")
                                                         : "after " + count_of(count, "instance"));
  if (chance) reason += fmt::format(", when a kill had a probability of {:.2f}", *chance);
  return {.mutant = pending.judged.mutant,
          .status = MutantStatus::open,
          .reason = reason,
          .instances = count,
          .open_chance = chance};
}

}  // namespace

void PendingMutant::drop_unfinished() {
  instances.erase(std::ranges::find_if_not(instances, &std::optional<Instance>::has_value),
                  instances.end());
  for (SetVerdict& set : judged.sets) set.pool.resize(instances.size());
}

std::string PendingMutant::explain(Instance::Status status, std::size_t count) const {
  count = std::min(count, instances.size());
  Names reasons;
  for (const std::optional<Instance>& instance : std::span(instances).first(count)) {
    if (instance && instance->status == status) reasons.push_back(instance->reason);
  }
  if (reasons.empty()) return "";
  if (status == Instance::Status::not_applicable) return reasons[0];
  return fmt::format("{} of {} instances {}: {}", reasons.size(), count,
                     status == Instance::Status::timed_out ? "timed out" : enum_name(status),
                     reasons[0]);
}

std::optional<double> chance_of_kill(const PendingMutant& pending, const Plan& plan,
                                     const Campaign& campaign) {
  const std::vector<double>& so_far = pending.on_test();
  // The prediction rests on the originals' variance, and on a test that does not pair instances.
  if (so_far.empty() || so_far.size() >= plan.settings().instances || !stats::all_finite(so_far) ||
      campaign.identical_originals || plan.kill_rule().pairs_instances())
    return std::nullopt;
  return stats::kill_probability(campaign.sets[Subject::test_index].originals, so_far,
                                 plan.kill_rule());
}

JudgedMutant conclude(PendingMutant pending, const Plan& plan, const Campaign& campaign) {
  JudgedMutant& judged = pending.judged;
  const Mutant& mutant = judged.mutant;
  const std::size_t full = plan.settings().instances;
  if (!plan.trains(mutant))
    return {mutant, mutant.no_op ? MutantStatus::no_op : MutantStatus::duplicate,
            mutant.idle_reason()};
  for (const auto& [cause, status] :
       {std::pair(Instance::Status::not_applicable, MutantStatus::not_applicable),
        std::pair(Instance::Status::crashed, MutantStatus::crashed),
        std::pair(Instance::Status::timed_out, MutantStatus::timed_out)}) {
    const std::string reason = pending.explain(cause, pending.instances.size());
    if (!reason.empty()) return {mutant, status, reason};
  }
  judged.instances = pending.instances.size();
  if (judged.instances < full && !pending.kill_probability &&
      stats::all_finite(pending.on_test())) {
    const std::optional<double> chance = chance_of_kill(pending, plan, campaign);
    if (!chance || !stats::predicted_kill(*chance)) return left_open(pending, chance);
    pending.kill_probability = chance;
  }
  judged.reason = pending.explain(Instance::Status::diverged, full);
  for (std::size_t index = 0; index < judged.sets.size(); ++index) {
    if (!campaign.sets[index].judged) continue;
    SetVerdict& set = judged.sets[index];
    set.values = set.pool;
    set.values.resize(std::min(set.pool.size(), full));
    set.kill_probability = pending.kill_probability;
    give_verdict(plan, campaign.sets[index], set);
    if (!set.verdict.diverged) continue;
    judged.status = MutantStatus::diverged;
    if (judged.reason.empty())
      judged.reason = "an instance's outputs or metric are NaN or infinite";
  }
  if (compares_two_trainings(judged, plan, campaign)) {
    return {mutant, MutantStatus::inconclusive,
            "its instances are all identical, and so are the original's, so a fault cannot be "
            "told from a lucky seed. Seed the training from each job's seed; if it draws no "
            "random numbers, set 'deterministic: true' under 'mutation'"};
  }
  return std::move(judged);
}

}  // namespace deepassay::mutation
