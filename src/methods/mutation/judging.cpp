#include "methods/mutation/judging.hpp"

#include <algorithm>
#include <limits>

#include "stats/describe.hpp"
#include "stats/early_stopping.hpp"
#include "stats/power.hpp"

namespace deepassay::mutation {
namespace {

/// A mutant whose instances are coming in. Only numbers and reasons are kept, so memory does not
/// grow with the outcomes.
struct PendingMutant {
  JudgedMutant judged;
  /// These instances hold only a status and a reason.
  std::vector<Instance> instances;
  /// The mutant will have this many instances after the next round.
  std::size_t wanted = 0;
  std::optional<double> kill_probability;

  /// Says how many of the first `count` instances have this status, and why. It is empty if none.
  std::string explain(Instance::Status status, std::size_t count) const {
    const auto some = std::span(instances).first(std::min(count, instances.size()));
    const auto first = std::ranges::find(some, status, &Instance::status);
    if (first == some.end()) return "";
    if (status == Instance::Status::not_applicable) return first->reason;
    return fmt::format("{} of {} instances {}: {}",
                       std::ranges::count(some, status, &Instance::status), some.size(),
                       status == Instance::Status::timed_out ? "timed out" : enum_name(status),
                       first->reason);
  }
};

class Judging {
 public:
  Judging(const Plan& plan, Runner& runner, Campaign& campaign, const UpcomingMutants& upcoming)
      : plan_(plan),
        settings_(plan.settings()),
        runner_(runner),
        campaign_(campaign),
        upcoming_(upcoming) {}

  std::vector<JudgedMutant> judge(const std::vector<Mutant>& mutants, const std::string& stage) {
    for (const Mutant& mutant : mutants) {
      PendingMutant& pending = pending_.emplace_back(JudgedMutant{mutant});
      pending.judged.sets.resize(campaign_.sets.size());
      if (plan_.trains(mutant)) pending.wanted = first_round_size(mutant);
    }
    for (int round = 1;
         run_round(settings_.early_stop ? fmt::format("{}, round {}", stage, round) : stage);
         ++round) {
      for (PendingMutant& pending : pending_) stop_or_go_on(pending);
    }
    std::vector<JudgedMutant> judged;
    judged.reserve(pending_.size());
    for (PendingMutant& pending : pending_) judged.push_back(conclude(pending));
    return judged;
  }

 private:
  std::size_t first_round_size(const Mutant& mutant) const {
    if (!settings_.early_stop || mutant.after_training) return settings_.pool_size();
    return std::min(stats::least_instances_to_predict, settings_.instances);
  }

  Job job_of(const Mutant& mutant, std::size_t instance) const {
    Job job = plan_.job(mutant, instance);
    if (settings_.early_stop) {
      job.first_set = Subject::test_index;
      job.end_set = job.first_set + 1;
    }
    return job;
  }

  /// Lists the jobs for idle cores, the likeliest first: the first instances of upcoming mutants,
  /// and further instances of the mutants in this round.
  std::vector<Job> expected_jobs() const {
    // The list only has to keep idle cores busy, and a campaign may have 50,000 instances.
    constexpr std::size_t enough = 1024;
    std::vector<Job> jobs;
    const auto add_first_rounds = [&](const std::vector<Mutant>& mutants) {
      for (const Mutant& mutant : mutants) {
        for (std::size_t i = 0;
             plan_.trains(mutant) && i < std::min(enough, first_round_size(mutant)); ++i)
          jobs.push_back(job_of(mutant, i));
      }
    };
    add_first_rounds(upcoming_.likely);
    const std::size_t most = jobs.size() + enough;
    for (std::size_t ahead = 0; ahead < settings_.instances && jobs.size() < most; ++ahead) {
      for (const PendingMutant& pending : pending_) {
        if (pending.instances.size() < pending.wanted &&
            pending.wanted + ahead < settings_.instances)
          jobs.push_back(job_of(pending.judged.mutant, pending.wanted + ahead));
      }
    }
    add_first_rounds(upcoming_.possible);
    return jobs;
  }

  /// Returns false if no mutant wants another instance.
  bool run_round(const std::string& stage) {
    std::vector<Job> expected = expected_jobs();
    std::vector<Job> jobs;
    std::vector<std::pair<PendingMutant*, std::size_t>> places;
    for (PendingMutant& pending : pending_) {
      for (std::size_t index = pending.instances.size(); index < pending.wanted; ++index) {
        jobs.push_back(job_of(pending.judged.mutant, index));
        places.emplace_back(&pending, index);
      }
      pending.instances.resize(pending.wanted);
      for (SetVerdict& set : pending.judged.sets) set.pool.resize(pending.wanted);
    }
    if (jobs.empty()) return false;
    runner_.expect(std::move(expected));
    runner_.run(plan_.subject(), jobs, stage, [&](std::size_t job, const Instance& instance) {
      const auto [pending, index] = places[job];
      for (std::size_t set = 0; set < campaign_.sets.size(); ++set) {
        if (!campaign_.sets[set].judged) continue;
        pending->judged.sets[set].pool[index] =
            campaign_.sets[set].measure(plan_.subject(), instance);
      }
      pending->instances[index] = {instance.status, instance.reason};
      if (!instance.cpu.empty()) campaign_.cpus.insert(instance.cpu);
    });
    return true;
  }

  void stop_or_go_on(PendingMutant& pending) const {
    const std::vector<double>& so_far = pending.judged.sets[Subject::test_index].pool;
    if (so_far.empty() || so_far.size() >= settings_.instances || !stats::all_finite(so_far))
      return;
    // The prediction rests on the originals' variance.
    if (campaign_.identical_originals) {
      pending.wanted = settings_.instances;
      return;
    }
    const double probability = stats::kill_probability(
        campaign_.sets[Subject::test_index].originals, so_far, plan_.kill_rule());
    if (stats::predicted_kill(probability).has_value()) {
      pending.kill_probability = probability;
    } else {
      ++pending.wanted;
    }
  }

  JudgedMutant conclude(PendingMutant& pending) const {
    JudgedMutant& judged = pending.judged;
    const Mutant& mutant = judged.mutant;
    if (!plan_.trains(mutant))
      return {mutant, mutant.no_op ? MutantStatus::no_op : MutantStatus::duplicate,
              mutant.idle_reason()};
    for (const auto& [cause, status] :
         {std::pair(Instance::Status::not_applicable, MutantStatus::not_applicable),
          std::pair(Instance::Status::crashed, MutantStatus::crashed),
          std::pair(Instance::Status::timed_out, MutantStatus::timed_out)}) {
      const std::string reason = pending.explain(cause, pending.instances.size());
      if (!reason.empty()) return {mutant, status, reason};
    }
    judged.reason = pending.explain(Instance::Status::diverged, settings_.instances);
    for (std::size_t index = 0; index < judged.sets.size(); ++index) {
      if (!campaign_.sets[index].judged) continue;
      SetVerdict& set = judged.sets[index];
      set.values = set.pool;
      set.values.resize(std::min(set.pool.size(), settings_.instances));
      set.kill_probability = pending.kill_probability;
      give_verdict(campaign_.sets[index], set);
      if (!set.verdict.diverged) continue;
      judged.status = MutantStatus::diverged;
      if (judged.reason.empty())
        judged.reason = "an instance's outputs or metric are NaN or infinite";
    }
    if (compares_two_trainings(judged)) {
      return {mutant, MutantStatus::inconclusive,
              "its instances are all identical, and so are the original's, so a fault cannot be "
              "told from a lucky seed. Seed the training from each job's seed; if it draws no "
              "random numbers, set 'deterministic: true' under 'mutation'"};
    }
    return std::move(judged);
  }

  /// Whether a difference rests on one training of each side. An operator that draws rows or
  /// weights gives each instance a training of its own, even if they end alike.
  bool compares_two_trainings(const JudgedMutant& judged) const {
    const Operator* kind = judged.mutant.kind;
    if (!campaign_.identical_originals || settings_.deterministic || kind == nullptr ||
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

  void give_verdict(const ScoredSet& scored, SetVerdict& set) const {
    if (set.kill_probability) {
      set.verdict.killed = stats::predicted_kill(*set.kill_probability) == true;
      return;
    }
    set.verdict =
        stats::judge(scored.originals, set.values, plan_.kill_rule(scored.least_difference));
    // Divergence is as clear as a difference gets.
    const double effect =
        set.verdict.diverged ? std::numeric_limits<double>::infinity() : set.verdict.effect_size;
    set.power = stats::power(effect, static_cast<int>(settings_.instances));
    set.deepcrime_power = stats::deepcrime_power(effect, static_cast<int>(settings_.instances));
  }

  const Plan& plan_;
  const Settings& settings_;
  Runner& runner_;
  Campaign& campaign_;
  const UpcomingMutants& upcoming_;
  std::vector<PendingMutant> pending_;
};

}  // namespace

std::vector<JudgedMutant> judge_mutants(const std::vector<Mutant>& mutants, const Plan& plan,
                                        Runner& runner, Campaign& campaign,
                                        const std::string& stage, const UpcomingMutants& upcoming) {
  return Judging(plan, runner, campaign, upcoming).judge(mutants, stage);
}

// As in a real campaign, all mutants are tested against the same originals, so that their kills add
// up to a score.
void add_posteriors(const Plan& plan, Campaign& campaign) {
  const Stream stream = Stream(plan.subject().seed).child("posterior");
  for (std::size_t index = plan.first_set(); index < campaign.sets.size(); ++index) {
    ScoredSet& scored = campaign.sets[index];
    const stats::Resampling design{plan.kill_rule(scored.least_difference),
                                   plan.settings().instances};
    scored.resampled_kills.resize(design.bags * design.tests);
    for (JudgedMutant* judged : campaign.with_verdicts()) {
      SetVerdict& set = judged->sets[index];
      if (index == Subject::test_index && stats::all_finite(set.values) &&
          !stats::all_finite(set.pool)) {
        campaign.warnings.push_back(fmt::format(
            "an instance in the pool of {} diverged, and kills it in each test that meets it",
            judged->mutant.id));
      }
      const bool same = judged->mutant.after_training && !plan.settings().quick;
      set.posterior = stats::Posterior::of(
          stats::count_bagged_kills(
              {scored.pool, set.pool, same}, design,
              {stream.child("originals"), stream.child("mutant").child(judged->mutant.id)},
              judged->is_scored() ? std::span(scored.resampled_kills) : std::span<int>()),
          design);
    }
  }
}

}  // namespace deepassay::mutation
