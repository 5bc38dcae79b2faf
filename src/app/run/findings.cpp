// What the report of a run tells its reader first.
#include <cmath>

#include "app/run/result.hpp"
#include "app/run/steps.hpp"
#include "methods/common/seed_spread.hpp"
#include "methods/generation/result.hpp"
#include "methods/metamorphic/result.hpp"
#include "report/numbers.hpp"

namespace deepassay::app {
namespace {

using gating::Gate;
using gating::GateVerdict;
using gating::RunEvidence;
using report::Finding;
using report::Level;

Finding failed_gate_finding(const Gate& gate) {
  const auto fault = [&](std::string title, std::string next, const char* command) {
    return Finding{.level = Level::fault,
                   .check = gate.name,
                   .title = std::move(title),
                   .details = {gate.reason},
                   .next = std::move(next),
                   .command = command};
  };
  if (gate.name == "model_file")
    return fault("The model file does not work",
                 "See that it holds the trained weights, and check 'preprocess' and the order of "
                 "'classes'. If it is there only for its layers, set 'model_file: false' under "
                 "'gates'. This scores it again:",
                 "deepassay check");
  if (gate.name == "overlap")
    return fault(
        "The test set holds training rows",
        "Take those rows out of one of the two sets. Split before you oversample or copy rows. "
        "If new data will repeat training rows as often, set 'overlap: false' under 'gates'. This "
        "counts them again:",
        "deepassay check");
  if (gate.name == "loss_function" || gate.name == "optimizer_step" || gate.name == "test_data")
    return fault("The script has a bug",
                 "Mend that line. If it is meant, list the check under 'metamorphic: skip'. This "
                 "tries fixes:",
                 "deepassay diagnose");
  std::string title = fmt::format("The gate '{}' fails", gate.name);
  if (gate.name.ends_with("_score"))
    return fault(std::move(title), "Add tests. This finds them:", "deepassay strengthen");
  return fault(std::move(title),
               "Look for what changed in the model, its training or the data. This shows where it "
               "fails:",
               "deepassay map");
}

Finding open_gate_finding(const Gate& gate, const RunEvidence& run) {
  Finding finding{Level::open,
                  gate.name,
                  fmt::format("The gate '{}' has no answer", gate.name),
                  {gate.reason},
                  "It does not count as passed until it has one."};
  if (gate.name != "complete") return finding;
  finding.title = "The run is not complete";
  for (const gating::StepRecord& step : run.steps) {
    if (step.is_unfinished())
      finding.details.push_back(step.name + ": " + step.reason.value_or(""));
  }
  finding.next =
      "Remove the cause, or give it more time, and run it again. Finished trainings are stored, so "
      "it goes on from there.";
  return finding;
}

/// Returns the note about overlapping rows that fail no gate.
Finding overlap_note(const Overlap& overlap) {
  Names details;
  if (overlap.with_another_label > 0)
    details.push_back(fmt::format("Of those, the training set gives {} another label.",
                                  overlap.with_another_label));
  return {Level::note, "overlap", overlap.words(), details,
          overlap.is_leak
              ? "The project allows that. Its scores hold only for data that repeat as often."
              : "Nothing: beyond what chance gives, they are too few to move the metric."};
}

std::string file_sentence(const mutation::FileScore& file, const std::optional<std::string>& name) {
  const std::string opening = "The model file " + (name ? *name + " " : "");
  if (!std::isfinite(file.metric))
    return opening + "has no score: its outputs, or their metric, are not finite.";
  const auto& guess = file.constant_guess;
  return fmt::format("{}scores {} {} on {}{}.", opening, file.metric_label,
                     report::format_metric(file.metric),
                     file.saw_test_rows ? "rows split off its training data, which is no test score"
                                        : count_of(file.inputs, "test input"),
                     guess && guess->metric_label == file.metric_label
                         ? "; a constant guess scores " + report::format_metric(guess->value)
                         : "");
}

bool has_retrained(const RunEvidence& run) {
  // A run measures the overlap whenever there is a training set.
  return run.overlap && (run.result<mutation::MutationResult>() != nullptr ||
                         run.result<metamorphic::MetamorphicResult>() != nullptr);
}

/// Gives the spread over seeds if there are several trainings, and else the score of the one.
std::optional<std::string> score_sentence(const RunResult& run) {
  const auto* campaign = run.result<mutation::MutationResult>();
  if (campaign != nullptr && !campaign->settings.quick && !campaign->profile)
    return spread_sentence(run.subject, campaign->test().original.values);
  const auto* map = run.result<generation::MapResult>();
  if (map == nullptr || map->settings.set != "test") return std::nullopt;
  if (auto spread = spread_sentence(run.subject, map->instance_scores)) return spread;
  if (run.model_file || !map->score) return std::nullopt;
  return fmt::format("One training scores {} {}. Its spread over seeds takes more trainings.",
                     run.subject.metric_label, report::format_metric(map->score));
}

std::string scope_sentence(const RunResult& run) {
  const SubjectSummary& subject = run.subject;
  if (run.model_file && run.model_file->role == mutation::FileRole::start)
    return "Tested: our fine-tuning of that file. The file is only where it starts, so no gate "
           "judges the file.";
  if (run.model_file && run.model_file->role == mutation::FileRole::layers)
    return "Tested: our training of that file's layers. The project leaves its weights out of the "
           "gates.";
  if (run.model_file)
    return fmt::format(
        "Tested: that file{}. This says nothing about the code that trained it.",
        has_retrained(run) ? ", and our retraining of it by the project's settings" : "");
  if (!subject.program)
    return "Tested: the layers and the training that the project file describes, on our engine.";
  const bool used_copy =
      subject.uses_engine_copy && run.result<mutation::MutationResult>() != nullptr;
  return fmt::format(
      "Tested: the {} {}.{}", subject.program_kind.value_or("program"), *subject.program,
      used_copy ? " Its mutants were trained on our engine's copy of its training." : "");
}

}  // namespace

report::Findings run_findings(const RunEvidence& run, const gating::Gates& gates) {
  report::Findings findings;
  GateNames names;
  for (const Gate& gate : gates) {
    names.applied.push_back(gate.name);
    if (gate.verdict == GateVerdict::inconclusive) findings.push_back(open_gate_finding(gate, run));
    if (gate.verdict != GateVerdict::fail) continue;
    names.failed.push_back(gate.name);
    // These steps give findings of their own.
    if (gate.name != "metamorphic" && gate.name != "diagnose" && gate.name != "acceptance")
      findings.push_back(failed_gate_finding(gate));
  }
  if (run.overlap && run.overlap->rows > 0 && std::ranges::count(names.failed, "overlap") == 0)
    findings.push_back(overlap_note(*run.overlap));
  for (const Method* method : steps_by(&Step::rank)) {
    const std::string& kind = method->command.results.at(0).name;
    const auto* result = find_key(run.results, kind);
    if (result == nullptr) continue;
    const std::size_t earlier = findings.size();
    (*result)->add_findings(findings, names);
    for (Finding& added : std::span(findings).subspan(earlier)) {
      added.kind = added.kind.value_or(kind);
      // Whoever mends the training wants to see at once that its bug is gone.
      if (added.level == Level::note || (kind != "diagnosis" && kind != "metamorphic")) continue;
      added.next += " Then check again:";
      added.command = "deepassay " + method->command.name;
    }
  }
  // `diagnose` tells of the same rows, and names the line.
  if (std::ranges::count(findings, "duplicates", &Finding::check) > 0)
    std::erase_if(findings, [](const Finding& finding) { return finding.check == "overlap"; });
  return report::ranked(std::move(findings));
}

Names tested_sentences(const RunResult& run) {
  Names sentences;
  if (run.model_file) sentences.push_back(file_sentence(*run.model_file, run.subject.model_file));
  if (const std::optional<std::string> score = score_sentence(run)) sentences.push_back(*score);
  sentences.push_back(scope_sentence(run));
  if (has_retrained(run))
    std::ranges::copy(run.subject.retrained_as, std::back_inserter(sentences));
  return sentences;
}

}  // namespace deepassay::app
