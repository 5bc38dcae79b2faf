#include "methods/mutation/other_measures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "methods/assertions/judgement.hpp"
#include "stats/describe.hpp"

namespace deepassay::mutation {
namespace {

using assertions::Measured;
using assertions::Symptoms;

/// Finds out what an original's outputs are, and how much of its outcomes follows from them alone.
void describe_outputs(const Outcomes& original, assertions::Exam& exam) {
  if (exam.task.is_regression()) return;
  const std::vector<float>& outputs = original.outputs;
  exam.gives_probabilities = exam.task.threshold != 0 && std::ranges::all_of(outputs, [](float x) {
                               return x >= 0 && x <= 1 + 1e-4;
                             });
  if (exam.task.is_segmentation()) return;
  const Outcomes again = exam.judge(outputs);
  const auto loss_of = [&](const Outcomes& own) {
    return Metric{"loss"}.of(exam.task, exam.targets, own);
  };
  // A loss may read what lies before the last activation. Clipping can only lower it.
  exam.has_scores = std::ranges::any_of(outputs, [](float x) { return x != 0 && x != 1; }) &&
                    loss_of(again) - loss_of(original) < 0.01 * std::abs(loss_of(original));
  // A few decisions may differ where scores tie.
  const auto differing =
      std::inner_product(again.classes.begin(), again.classes.end(), original.classes.begin(),
                         std::size_t{0}, std::plus(), std::not_equal_to());
  exam.has_own_decisions = 200 * differing > again.classes.size();
}

/// Does the same from the first inputs of a set, where only their outputs were kept.
void describe_first_outputs(const Outcomes& original, const Dataset& set, assertions::Exam& exam) {
  const std::size_t rows = original.first_outputs.size() / exam.task.outputs;
  Outcomes first = original.select(index_range(0, rows));
  first.outputs = original.first_outputs;
  const auto labels = std::span(set.targets()).first(rows);
  std::vector<float> targets = std::exchange(exam.targets, {labels.begin(), labels.end()});
  describe_outputs(first, exam);
  exam.targets = std::move(targets);
}

/// The healthy runs of a campaign on one set, and a way to go through its mutants' runs.
class OtherMeasures {
 public:
  OtherMeasures(const Plan& plan, Runner& runner, Campaign& campaign, std::size_t set)
      : plan_(plan), runner_(runner), campaign_(campaign), set_(set) {
    const Subject& subject = plan.subject();
    const std::span<const float> targets = campaign.sets[set].targets_in(subject);
    // `accept` runs none of the user's code.
    const Metric metric = subject.metric.own_type ? usual_metric(subject.task) : subject.metric;
    exam = {subject.task, subject.recipe.loss, metric, {targets.begin(), targets.end()}};
    read_healthy();
    families = assertions::families_of(exam);
    for (const Outcomes& run : healthy) measured_.push_back(assertions::measure_run(families, run));
    spreads = assertions::spreads_of(families, measured_);
  }

  /// Adds the notices, and calls `visit` with the index and the runs of each mutant that has any.
  void go_through_mutants(const std::function<void(std::size_t, std::span<const Outcomes>,
                                                   std::span<const Measured>)>& visit) {
    std::vector<std::vector<Job>> groups;
    groups.reserve(campaign_.mutants.size());
    for (const JudgedMutant& judged : campaign_.mutants) groups.push_back(jobs_of(judged));
    runner_.revisit(plan_.subject(), groups, [&](std::size_t index, const auto& instances) {
      if (instances.empty()) return;
      std::vector<Outcomes> runs;
      std::vector<Measured> measured;
      runs.reserve(instances.size());
      measured.reserve(instances.size());
      for (const Instance& instance : instances)
        measured.push_back(assertions::measure_run(families, runs.emplace_back(on_set(instance))));
      JudgedMutant& judged = campaign_.mutants[index];
      // Originals that are all alike show nothing of how a measure varies by chance.
      if (!judged.sets.empty() && !judged.sets[set_].verdict.killed &&
          !campaign_.identical_originals)
        judged.notices = assertions::notices_of(spreads, measured);
      visit(index, runs, measured);
    });
  }

  assertions::Exam exam;
  std::vector<Outcomes> healthy;
  std::vector<assertions::Family> families;
  std::vector<assertions::HealthySpread> spreads;

 private:
  std::vector<Job> only_on_set(std::vector<Job> jobs) const {
    for (Job& job : jobs) {
      job.first_set = campaign_.sets[set_].source;
      job.end_set = job.first_set + 1;
    }
    return jobs;
  }

  std::vector<Job> jobs_of(const JudgedMutant& judged) const {
    return only_on_set(plan_.jobs(judged.mutant, judged.instances));
  }

  Outcomes on_set(const Instance& instance) const {
    if (instance.status != Instance::Status::trained) return {.finite = false};
    const ScoredSet& set = campaign_.sets[set_];
    const Outcomes& all = instance.outcomes[set.source];
    return set.rows.empty() ? all : all.select(set.rows);
  }

  void describe_first(const Instance& original) {
    const std::size_t source = campaign_.sets[set_].source;
    if (original.status == Instance::Status::trained &&
        !original.outcomes[source].first_outputs.empty()) {
      describe_first_outputs(original.outcomes[source], *plan_.subject().sets[source].data, exam);
    } else {
      describe_outputs(healthy[0], exam);
    }
  }

  /// The control's instances are as healthy as the originals.
  void read_healthy() {
    std::vector<std::vector<Job>> groups;
    for (const Job& job : only_on_set(plan_.original_jobs(plan_.settings().pool_size())))
      groups.push_back({job});
    for (const Job& job : jobs_of(campaign_.control)) groups.push_back({job});
    healthy.resize(groups.size());
    runner_.revisit(plan_.subject(), groups, [&](std::size_t index, const auto& instances) {
      healthy[index] = on_set(instances[0]);
      if (index == 0) describe_first(instances[0]);
      if (!exam.metric.type().needs_outputs) healthy[index].compact(exam.task);
    });
    std::erase_if(healthy, [](const Outcomes& run) { return !run.finite; });
  }

  const Plan& plan_;
  Runner& runner_;
  Campaign& campaign_;
  std::size_t set_;
  std::vector<Measured> measured_;
};

double fraction_caught(const OtherMeasures& measures, const assertions::Limits& limits,
                       std::span<const Measured> runs) {
  const auto caught = std::ranges::count_if(runs, [&](const Measured& run) {
    return !assertions::passes_all(assertions::judge_run(measures.families, limits, run));
  });
  return stats::round_decimals(static_cast<double>(caught) / static_cast<double>(runs.size()), 3);
}

/// Returns limits that spend all false alarms on the metric.
assertions::Limits limits_of_metric(const OtherMeasures& measures, double false_alarms) {
  std::vector<assertions::Family> families = measures.families;
  families[0].share = 1;
  assertions::Limits limits = assertions::limits_for(families, measures.spreads, false_alarms);
  for (auto& family : std::span(limits).subspan(1)) std::ranges::fill(family, std::nullopt);
  return limits;
}

assertions::KnownFault known_fault(const Mutant& mutant) {
  assertions::KnownFault fault{mutant.id, std::string(mutant.kind->name), std::nullopt,
                               mutant.description};
  if (mutant.value.is_number()) fault.value = mutant.value.get<double>();
  if (mutant.value.is_string()) fault.value = mutant.value.get<std::string>();
  return fault;
}

}  // namespace

void add_notices(const Plan& plan, Runner& runner, Campaign& campaign, std::size_t set) {
  OtherMeasures(plan, runner, campaign, set).go_through_mutants([](auto...) {});
}

std::optional<assertions::Criteria> derive_criteria(const Project& project, const Plan& plan,
                                                    Runner& runner, Campaign& campaign) {
  OtherMeasures measures(plan, runner, campaign, Subject::test_index);
  const assertions::Exam& exam = measures.exam;
  const double rate = plan.settings().false_alarms;
  const assertions::Limits limits =
      assertions::limits_for(measures.families, measures.spreads, rate);
  const assertions::Limits of_metric = limits_of_metric(measures, rate);
  assertions::Criteria criteria{
      .false_alarms = rate,
      .healthy_runs = measures.healthy.size(),
      .test_set = assertions::TestSetIdentity::of(project),
      .exam = {exam},
      .symptoms = {assertions::HealthyPattern::of(exam, measures.healthy)}};
  criteria.exam.targets.clear();
  criteria.set_limits(measures.families, limits);
  if (project.program) criteria.keep_labels(exam.targets);

  const auto symptoms_of_all = [&](std::span<const Outcomes> runs) {
    std::vector<Symptoms> all;
    for (const Outcomes& run : runs) {
      if (run.finite) all.push_back(assertions::symptoms_of(exam, criteria.symptoms.pattern, run));
    }
    return all;
  };
  criteria.faults.resize(campaign.mutants.size());
  std::vector<std::vector<Symptoms>> symptoms(campaign.mutants.size());
  measures.go_through_mutants([&](std::size_t index, auto runs, auto measured) {
    assertions::KnownFault& fault = criteria.faults[index] =
        known_fault(campaign.mutants[index].mutant);
    fault.runs = runs.size();
    fault.caught = fraction_caught(measures, limits, measured);
    fault.caught_by_metric = fraction_caught(measures, of_metric, measured);
    symptoms[index] = symptoms_of_all(runs);
  });
  criteria.symptoms.fit(symptoms_of_all(measures.healthy), symptoms, criteria.faults);
  std::erase_if(criteria.faults,
                [](const assertions::KnownFault& fault) { return fault.runs == 0; });
  if (criteria.healthy_runs < fewest_healthy_runs || criteria.assertions.empty())
    return std::nullopt;
  return criteria;
}

}  // namespace deepassay::mutation
