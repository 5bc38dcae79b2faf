#include "methods/mutation/judging.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "methods/mutation/pending.hpp"
#include "stats/describe.hpp"
#include "stats/early_stopping.hpp"

namespace deepassay::mutation {
namespace {

class Judging {
 public:
  Judging(const Plan& plan, Runner& runner, Campaign& campaign, const UpcomingMutants& upcoming,
          Budget* budget)
      : plan_(plan),
        settings_(plan.settings()),
        runner_(runner),
        campaign_(campaign),
        upcoming_(upcoming),
        budget_(budget) {}

  std::vector<JudgedMutant> judge(const std::vector<Mutant>& mutants, const std::string& stage) {
    for (const Mutant& mutant : mutants)
      pending_.emplace_back(JudgedMutant{mutant}).judged.sets.resize(campaign_.sets.size());
    try {
      if (budget_ == nullptr || !budget_->is_spent()) train(stage);
    } catch (const Interrupted&) {
      if (budget_ == nullptr) throw;
      runner_.cancel_expected();
      budget_->end();
      campaign_.score_only_test_set();
    }
    std::vector<JudgedMutant> judged;
    judged.reserve(pending_.size());
    for (PendingMutant& pending : pending_) {
      pending.drop_unfinished();
      judged.push_back(conclude(std::move(pending), plan_, campaign_));
    }
    return judged;
  }

 private:
  void train(const std::string& stage) {
    if (budget_ != nullptr && budget_->is_tight()) train_what_tells_most();
    for (PendingMutant& pending : pending_) {
      if (plan_.trains(pending.judged.mutant))
        pending.wanted = std::max(pending.wanted, first_round_size(pending.judged.mutant));
    }
    for (int round = 1;
         run_round(settings_.early_stop ? fmt::format("{}, round {}", stage, round) : stage);
         ++round) {
      for (PendingMutant& pending : pending_) stop_or_go_on(pending);
    }
  }

  /// Trains one instance of each mutant, and then more where a verdict is open. Early stopping goes
  /// on by its own rule, so that its result does not depend on the budget.
  void train_what_tells_most() {
    for (PendingMutant& pending : pending_) {
      const Mutant& mutant = pending.judged.mutant;
      if (mutant.kind == nullptr || !plan_.trains(mutant)) continue;
      pending.wanted = mutant.after_training ? first_round_size(mutant) : 1;
    }
    run_round("one of each mutant");
    // Each round that has a name of its own takes two lines in a log, so quick ones share one.
    constexpr double seconds_a_name = 5;
    Stopwatch since_named;
    for (int round = 1; !settings_.early_stop;) {
      stop_if_gate_is_decided();
      if (!want_more_of_the_open()) return;
      run_round(fmt::format("open mutants, round {}", round));
      if (since_named.seconds() < seconds_a_name) continue;
      since_named = {};
      ++round;
    }
  }

  void stop_if_gate_is_decided() {
    const std::optional<double>& least = budget_->least_k_score();
    if (!least) return;
    std::vector<JudgedMutant> so_far;
    so_far.reserve(pending_.size());
    for (const PendingMutant& pending : pending_)
      so_far.push_back(conclude(pending, plan_, campaign_));
    const auto interval = k_score_interval(so_far);
    if (!interval || ((*interval)[0] < *least && (*interval)[1] >= *least)) return;
    campaign_.is_ended_by_gate = true;
    throw Interrupted();
  }

  /// Only the half that is nearest to a verdict goes on, since a mutant on the border of a kill
  /// needs nearly all its instances. Returns false if none is open.
  bool want_more_of_the_open() {
    std::vector<std::pair<double, PendingMutant*>> open;
    for (PendingMutant& pending : pending_) {
      const std::optional<double> chance = chance_of_kill(pending, plan_, campaign_);
      if (chance && !stats::predicted_kill(*chance))
        open.emplace_back(stats::distance_to_prediction(*chance), &pending);
    }
    std::ranges::stable_sort(open, {}, &std::pair<double, PendingMutant*>::first);
    for (const auto& [distance, pending] : std::span(open).first((open.size() + 1) / 2))
      ++pending->wanted;
    return !open.empty();
  }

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

  /// Returns false if no mutant wants another instance. Throws Interrupted if the budget ends.
  bool run_round(const std::string& stage) {
    const bool is_counted = budget_ != nullptr && budget_->counts_instances();
    std::vector<Job> expected = is_counted ? std::vector<Job>() : expected_jobs();
    std::vector<Job> jobs;
    std::vector<std::pair<PendingMutant*, std::size_t>> places;
    bool is_whole = true;
    for (PendingMutant& pending : pending_) {
      for (std::size_t index = pending.instances.size(); index < pending.wanted; ++index) {
        Job job = job_of(pending.judged.mutant, index);
        if (is_counted && job.trains() && budget_->take(1) == 0) {
          is_whole = false;
          break;
        }
        jobs.push_back(std::move(job));
        places.emplace_back(&pending, index);
      }
      pending.instances.resize(pending.wanted);
      for (SetVerdict& set : pending.judged.sets) set.pool.resize(pending.wanted);
    }
    if (jobs.empty() && is_whole) return false;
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
    if (!is_whole) throw Interrupted();
    return true;
  }

  void stop_or_go_on(PendingMutant& pending) const {
    const std::vector<double>& so_far = pending.on_test();
    if (so_far.empty() || so_far.size() >= settings_.instances || !stats::all_finite(so_far))
      return;
    const std::optional<double> chance = chance_of_kill(pending, plan_, campaign_);
    if (!chance) {
      pending.wanted = settings_.instances;
    } else if (stats::predicted_kill(*chance).has_value()) {
      pending.kill_probability = chance;
    } else {
      ++pending.wanted;
    }
  }

  const Plan& plan_;
  const Settings& settings_;
  Runner& runner_;
  Campaign& campaign_;
  const UpcomingMutants& upcoming_;
  Budget* budget_;
  std::vector<PendingMutant> pending_;
};

}  // namespace

std::vector<JudgedMutant> judge_mutants(const std::vector<Mutant>& mutants, const Plan& plan,
                                        Runner& runner, Campaign& campaign,
                                        const std::string& stage, const UpcomingMutants& upcoming,
                                        Budget* budget) {
  return Judging(plan, runner, campaign, upcoming, budget).judge(mutants, stage);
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
