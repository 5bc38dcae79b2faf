#include "mutation/campaign.hpp"

#include <algorithm>
#include <limits>

#include "core/registry.hpp"
#include "mutation/baseline.hpp"
#include "mutation/weak_set.hpp"
#include "stats/describe.hpp"
#include "stats/power.hpp"

namespace deepassay::mutation {
namespace {

using Status = JudgedMutant::Status;

class CampaignRun {
 public:
  CampaignRun(Plan& plan, Runner& runner)
      : plan_(plan), subject_(plan.subject()), settings_(plan.settings()), runner_(runner) {}

  Campaign run() {
    campaign_.warnings = plan_.warnings();
    add_weak_set(train_originals());
    std::vector<Mutant> first_round = plan_.mutants();
    first_round.insert(first_round.begin(), plan_.control());
    campaign_.mutants = judge(first_round, "mutants");
    campaign_.control = campaign_.mutants.front();
    campaign_.mutants.erase(campaign_.mutants.begin());
    search();
    return std::move(campaign_);
  }

 private:
  /// Returns their outcomes on the test set.
  std::vector<Outcomes> train_originals() {
    const std::size_t count = settings_.instances;
    for (const NamedSet& set : subject_.sets) {
      campaign_.sets.push_back({.name = set.name,
                                .source = campaign_.sets.size(),
                                .originals = std::vector<double>(count)});
    }
    std::vector<Outcomes> on_test(count);
    Names failures(count);
    const auto keep = [&](std::size_t index, Instance instance) {
      for (ScoredSet& set : campaign_.sets) set.originals[index] = measure(instance, set);
      if (instance.status != Instance::Status::trained) {
        failures[index] = fmt::format("original instance {} {}: {}", index,
                                      name_of(instance.status), instance.reason);
        return;
      }
      campaign_.cpus.insert(instance.cpu);
      on_test[index] = std::move(instance.outcomes[Subject::test_index]);
      if (index > 0 && !subject_.metric.type().needs_outputs) on_test[index].compact(subject_.task);
    };
    runner_.run(subject_, original_jobs(subject_, count), "originals", keep);
    for (const ScoredSet& set : campaign_.sets) {
      if (stats::all_finite(set.originals)) continue;
      failures.push_back(
          fmt::format("an original's metric on the set {} is not finite", quote(set.name)));
    }
    std::erase(failures, "");
    if (!failures.empty()) {
      throw RunError(
          "{}; no mutant was trained. Lower the learning rate or scale the inputs, and "
          "try the result with 'deepassay train'",
          failures[0]);
    }
    require_better_than_guessing(on_test);
    return on_test;
  }

  void require_better_than_guessing(const std::vector<Outcomes>& on_test) {
    const Metric metric = baseline_metric(subject_);
    std::vector<double> scores;
    scores.reserve(on_test.size());
    for (const Outcomes& outcomes : on_test) {
      scores.push_back(metric.of(subject_.task, subject_.test()->targets(), outcomes));
    }
    const double baseline = best_constant_score(subject_, metric);
    if (beats_baseline(scores, baseline, metric.type().lower_is_better)) return;
    const std::string problem = fmt::format(
        "the original does no better than a constant guess: its {} on the test set is {:.4g}, and "
        "the guess's is {:.4g}",
        metric.label(subject_.task), stats::mean(scores), baseline);
    if (!settings_.allow_weak_original) {
      throw RunError(
          "{}, so no mutant was trained. On the training set its {} is {:.4g}: if that is poor "
          "too, improve the training; if not, check the test set's scale and labels. "
          "--allow-weak-original goes on regardless",
          problem, subject_.metric.label(subject_.task),
          stats::mean(campaign_.sets[Subject::train_index].originals));
    }
    campaign_.warnings.push_back(problem);
  }

  void add_weak_set(const std::vector<Outcomes>& on_test) {
    const WeakSetRequest& request = settings_.weak;
    if (!request.wanted) return;
    if (!request.set.empty()) {
      campaign_.weak_set = get_named(campaign_.sets, request.set, "set").source;
      return;
    }
    auto [rows, description] = derive_weak_rows(subject_, on_test, request);
    ScoredSet weak{"weak", Subject::test_index, rows,
                   DataView::of(subject_.test()).select(rows).targets, description};
    if (rows.empty() || !subject_.metric.is_defined_on(subject_.task, weak.targets)) {
      campaign_.warnings.push_back(
          fmt::format("no weak set is scored: the metric is not defined on {} ({})", description,
                      count_of(rows.size(), "input")));
      return;
    }
    for (const Outcomes& outcomes : on_test) {
      weak.originals.push_back(
          subject_.metric.of(subject_.task, weak.targets, outcomes.select(rows)));
    }
    campaign_.weak_set = campaign_.sets.size();
    campaign_.sets.push_back(std::move(weak));
  }

  double measure(const Instance& instance, const ScoredSet& set) const {
    if (set.rows.empty() || instance.status != Instance::Status::trained) {
      return instance.measure(subject_.metric, subject_, set.source);
    }
    return subject_.metric.of(subject_.task, set.targets,
                              instance.outcomes[set.source].select(set.rows));
  }

  std::vector<JudgedMutant> judge(const std::vector<Mutant>& mutants, const std::string& stage) {
    std::vector<JudgedMutant> judged;
    std::vector<Job> jobs;
    std::vector<std::size_t> owners;
    for (const Mutant& mutant : mutants) {
      std::ranges::copy(plan_.jobs(mutant), std::back_inserter(jobs));
      owners.resize(jobs.size(), judged.size());
      judged.push_back({mutant});
      judged.back().sets.assign(campaign_.sets.size(), {std::vector<double>(settings_.instances)});
    }
    // Only numbers and reasons are kept, so memory does not grow with the outcomes.
    std::vector<std::vector<Instance>> failures(mutants.size(),
                                                std::vector<Instance>(settings_.instances));
    const auto keep = [&](std::size_t index, const Instance& instance) {
      const std::size_t replicate = jobs[index].replicate;
      for (std::size_t set = 0; set < campaign_.sets.size(); ++set) {
        judged[owners[index]].sets[set].values[replicate] = measure(instance, campaign_.sets[set]);
      }
      failures[owners[index]][replicate] = {instance.status, instance.reason};
      if (!instance.cpu.empty()) campaign_.cpus.insert(instance.cpu);
    };
    runner_.run(subject_, jobs, stage, keep);
    for (std::size_t i = 0; i < judged.size(); ++i) conclude(judged[i], failures[i]);
    return judged;
  }

  void conclude(JudgedMutant& judged, const std::vector<Instance>& instances) const {
    const auto explain = [&](Instance::Status status) -> std::string {
      const auto first = std::ranges::find(instances, status, &Instance::status);
      if (first == instances.end()) return "";
      return fmt::format("{} of {} instances {}: {}",
                         std::ranges::count(instances, status, &Instance::status), instances.size(),
                         name_of(status), first->reason);
    };
    if (!plan_.trains(judged.mutant)) {
      judged = {judged.mutant, judged.mutant.no_op ? Status::no_op : Status::duplicate,
                judged.mutant.idle_reason()};
      return;
    }
    if (const std::string crash = explain(Instance::Status::crashed); !crash.empty()) {
      judged = {judged.mutant, Status::crashed, crash};
      return;
    }
    judged.reason = explain(Instance::Status::diverged);
    const stats::KillRule rule{settings_.test, subject_.metric.type().lower_is_better,
                               settings_.conventions};
    for (std::size_t index = 0; index < judged.sets.size(); ++index) {
      SetVerdict& set = judged.sets[index];
      set.verdict = stats::judge(campaign_.sets[index].originals, set.values, rule);
      // Divergence is as clear as a difference gets.
      const double effect =
          set.verdict.diverged ? std::numeric_limits<double>::infinity() : set.verdict.effect_size;
      set.power = stats::power(effect, static_cast<int>(settings_.instances));
      set.deepcrime_power = stats::deepcrime_power(effect, static_cast<int>(settings_.instances));
      if (!set.verdict.diverged) continue;
      judged.status = Status::diverged;
      if (judged.reason.empty())
        judged.reason = "an instance's outputs or metric are NaN or infinite";
    }
  }

  /// All searches advance together, so that each round has work for every core.
  void search() {
    for (const Search& search : plan_.searches()) {
      campaign_.searches.push_back(
          {search, std::vector(campaign_.sets.size(), BinarySearch(search.range))});
    }
    for (int round = 1; advance_searches(round); ++round) {
    }
    std::ranges::stable_sort(campaign_.mutants, {}, [&](const JudgedMutant& judged) {
      const Mutant& mutant = judged.mutant;
      const auto search = std::ranges::find(plan_.searches(), mutant.kind, &Search::kind);
      return std::pair(mutant.kind, mutant.probe
                                        ? std::abs(mutant.value.get<double>() - search->range.mild)
                                        : 0);
    });
  }

  /// The probes that searches wait for and that were not tested yet.
  std::vector<Mutant> wanted_probes() {
    std::vector<Mutant> probes;
    for (const FinishedSearch& searched : campaign_.searches) {
      for (const BinarySearch& state : searched.sets) {
        const std::optional<double> value = state.next();
        if (!value) continue;
        Mutant probe = plan_.probe(searched.search, *value);
        const auto is_this = [&](const JudgedMutant& other) { return other.mutant.id == probe.id; };
        if (std::ranges::count(probes, probe.id, &Mutant::id) == 0 &&
            std::ranges::none_of(campaign_.mutants, is_this)) {
          probes.push_back(std::move(probe));
        }
      }
    }
    return probes;
  }

  /// False once all have ended.
  bool advance_searches(int round) {
    std::ranges::move(judge(wanted_probes(), fmt::format("search round {}", round)),
                      std::back_inserter(campaign_.mutants));
    bool advanced = false;
    for (FinishedSearch& searched : campaign_.searches) {
      for (std::size_t set = 0; set < searched.sets.size(); ++set) {
        const std::optional<double> value = searched.sets[set].next();
        if (!value) continue;
        const JudgedMutant& answer = campaign_.answer_to(*searched.search.kind, *value);
        searched.sets[set].record(!answer.sets.empty() && answer.sets[set].verdict.killed);
        if (answer.status == Status::crashed) searched.sets.clear();
        advanced = true;
      }
    }
    return advanced;
  }

  Plan& plan_;
  const Subject& subject_;
  const Settings& settings_;
  Runner& runner_;
  Campaign campaign_;
};

}  // namespace

const JudgedMutant& Campaign::answer_to(const Operator& kind, double value) const {
  const JudgedMutant& probe = *std::ranges::find_if(mutants, [&](const JudgedMutant& judged) {
    return judged.mutant.kind == &kind && judged.mutant.value == value;
  });
  if (probe.status != Status::duplicate) return probe;
  return *std::ranges::find_if(mutants, [&](const JudgedMutant& judged) {
    return judged.mutant.id == probe.mutant.same_as;
  });
}

Campaign run_campaign(Plan& plan, Runner& runner) { return CampaignRun(plan, runner).run(); }

}  // namespace deepassay::mutation
