#include "app/gates/gates.hpp"

#include <algorithm>

#include "app/gates/comparison.hpp"
#include "app/gates/file_gates.hpp"
#include "methods/acceptance/result.hpp"
#include "methods/diagnosis/result.hpp"
#include "methods/metamorphic/result.hpp"

namespace deepassay::gating {
namespace {

Gate without_result(std::string_view name, const StepRecord& step) {
  return Gate::unanswered(
      name, fmt::format("'{}' gave no result. {}", step.name, step.reason.value_or("")));
}

Gate metric_gate(const mutation::MutationResult& campaign, double bound) {
  return bound_gate("metric", "the original's " + campaign.subject.metric_label,
                    campaign.test().original.mean, bound, campaign.subject.lower_is_better);
}

Gate interval_gate(const std::array<double, 2>& interval, double bound) {
  const std::string score =
      fmt::format("The test set's k-score is {:.2f} to {:.2f} so far", interval[0], interval[1]);
  if (interval[0] < bound && interval[1] >= bound)
    return Gate::unanswered("k_score", fmt::format("{}, which may be under {}.", score, bound));
  const bool holds = interval[0] >= bound;
  return Gate::of("k_score", holds,
                  fmt::format("{}, which is {} {}.", score, holds ? "at least" : "under", bound));
}

/// A campaign that the budget has ended may already decide these gates.
void answer_from_partial(const GateSettings& settings, const mutation::MutationResult& campaign,
                         Gates& all) {
  const std::optional<std::array<double, 2>> interval = campaign.k_score_range();
  const bool has_all_originals = campaign.partial && campaign.partial->decided > 0;
  for (Gate& gate : all) {
    if (gate.name == "k_score" && settings.k_score && interval)
      gate = interval_gate(*interval, *settings.k_score);
    if (gate.name == "metric" && settings.metric && has_all_originals)
      gate = metric_gate(campaign, *settings.metric);
  }
}

void judge_campaign(const GateSettings& settings, const RunEvidence& run,
                    const std::optional<Baseline>& baseline, Gates& all) {
  const auto* campaign = run.result<mutation::MutationResult>();
  if (campaign == nullptr || !run.is_done(campaign_step)) {
    for (const auto& [name, is_set] : {std::pair("k_score", settings.k_score.has_value()),
                                       {"d_score", settings.d_score.has_value()},
                                       {"metric", settings.metric.has_value()},
                                       {"baseline", baseline.has_value()}}) {
      if (is_set) all.push_back(without_result(name, run.step(campaign_step)));
    }
    // Only a result that says which verdicts are open has an interval that can be trusted.
    if (campaign != nullptr && campaign->partial &&
        run.step(campaign_step).status == StepStatus::out_of_time)
      answer_from_partial(settings, *campaign, all);
    return;
  }
  const mutation::SetResult& test = campaign->test();
  if (settings.k_score)
    all.push_back(
        bound_gate("k_score", "the test set's k-score", test.k_score, *settings.k_score, false));
  if (settings.d_score)
    all.push_back(bound_gate("d_score", "the test set's corrected d-score", test.d_score_corrected,
                             *settings.d_score, false));
  if (settings.metric) all.push_back(metric_gate(*campaign, *settings.metric));
  // The model file is left out here, because add_file_parts judges it with or without a campaign.
  if (baseline)
    std::ranges::move(compare_campaigns(*baseline, Baseline::of(*campaign, std::nullopt)),
                      std::back_inserter(all));
}

/// The gates on the metric apply to the model file as well as to the retrained originals.
void add_file_parts(const GateSettings& settings, const mutation::FileScore& file,
                    const std::optional<Baseline>& baseline, Gates& all) {
  const std::optional<BaselineFile> score = BaselineFile::of(file);
  for (Gate& gate : all) {
    if (gate.name == "metric" && settings.metric)
      gate = both_gates(file_bound_gate(file, *settings.metric), gate);
    if ((gate.name == "baseline_metric" || gate.name == "baseline") && baseline && score)
      gate = both_gates(file_baseline_gate(*baseline, *score), gate);
  }
}

/// If the user asked for this gate, it needs an answer from every check that applies.
void judge_checks(const RunEvidence& run, bool is_asked, Gates& all) {
  constexpr std::string_view name = "metamorphic";
  const auto* checks = run.result<metamorphic::MetamorphicResult>();
  if (checks == nullptr || !run.is_done(checks_step)) {
    if (is_asked) all.push_back(without_result(name, run.step(checks_step)));
    return;
  }
  const metamorphic::VerdictCounts& counts = checks->counts;
  if (counts.fail > 0) {
    all.push_back(Gate::of(name, false, count_of(counts.fail, "metamorphic check") + " failed."));
  } else if (counts.inconclusive > 0 && (is_asked || counts.pass == 0)) {
    all.push_back(Gate::unanswered(
        name, count_of(counts.inconclusive, "metamorphic check") + " gave no answer."));
  } else if (counts.pass > 0) {
    all.push_back(Gate::of(name, true, "No metamorphic check fails."));
  } else if (is_asked) {
    all.push_back(Gate::unanswered(name, "No metamorphic check applies."));
  }
}

/// It has no gate of its own while it finds no fault, since it cannot show that there is none.
void judge_diagnosis(const RunEvidence& run, Gates& all) {
  const auto* result = run.result<diagnosis::DiagnosisResult>();
  const std::size_t faults = result != nullptr ? result->count(report::Level::fault) : 0;
  if (faults > 0)
    all.push_back(Gate::of("diagnose", false, "The script has " + count_of(faults, "fault") + "."));
}

void judge_acceptance(const RunEvidence& run, bool is_asked, Gates& all) {
  if (const auto* result = run.result<acceptance::AcceptanceResult>()) {
    all.push_back(Gate::of("acceptance", result->verdict == acceptance::Verdict::pass,
                           result->headline() + "."));
  } else if (is_asked) {
    all.push_back(without_result("acceptance", run.step(acceptance_step)));
  }
}

/// Says why the run is not complete, or returns nothing if it is.
std::string incompleteness(const RunEvidence& run, const Gates& others) {
  const Gate* on_score = find_named(others, "k_score");
  const bool is_decided = on_score != nullptr && on_score->verdict != GateVerdict::inconclusive;
  Names unfinished;
  for (const StepRecord& step : run.steps) {
    if (step.name == campaign_step && is_decided) continue;
    if (step.is_unfinished()) unfinished.push_back(quote(step.name));
  }
  if (!unfinished.empty()) return join_words(unfinished) + " did not finish.";
  if (!is_decided && std::ranges::count(run.steps, StepStatus::done, &StepRecord::status) == 0)
    return "Every step was skipped.";
  if (others.empty() && !run.is_done(campaign_step))
    return "No step gave a verdict, as 'metamorphic' and 'mutate' do.";
  return "";
}

}  // namespace

Gates judge_gates(const GateSettings& settings, const RunEvidence& run,
                  const std::optional<Baseline>& baseline) {
  Gates all;
  const bool tests_file = run.model_file && run.model_file->role == mutation::FileRole::tested;
  if (tests_file) all.push_back(model_file_gate(*run.model_file, settings.allows_weak_file));
  if (settings.overlap && run.overlap && run.overlap->is_leak)
    all.push_back(Gate::of("overlap", false,
                           run.overlap->words() + ", and can flatter every score and verdict."));
  judge_campaign(settings, run, baseline, all);
  // The original of a quick campaign is the file itself, which has then been judged already.
  const auto* campaign = run.result<mutation::MutationResult>();
  if (tests_file && (campaign == nullptr || !campaign->settings.quick))
    add_file_parts(settings, *run.model_file, baseline, all);
  judge_acceptance(run, settings.needs_acceptance, all);
  judge_diagnosis(run, all);
  if (settings.metamorphic != false) judge_checks(run, settings.metamorphic == true, all);
  if (std::string reason = incompleteness(run, all); !reason.empty())
    all.push_back(Gate::unanswered("complete", std::move(reason)));
  return all;
}

}  // namespace deepassay::gating
