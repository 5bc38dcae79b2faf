#include <algorithm>

#include "app/registry.hpp"
#include "app/run/result.hpp"

namespace deepassay::app {
namespace {

std::string run_headline(const RunResult& run) {
  const auto count = [&](report::Level level) {
    return static_cast<std::size_t>(
        std::ranges::count(run.findings, level, &report::Finding::level));
  };
  Names parts;
  if (const std::size_t faults = count(report::Level::fault); faults > 0)
    parts.push_back(count_of(faults, "fault"));
  if (const std::size_t weaknesses = count(report::Level::weakness); weaknesses > 0)
    parts.push_back(count_of(weaknesses, "weakness", "weaknesses"));
  const std::string found = (parts.empty() ? "nothing" : join_words(parts)) + " to work on";
  if (run.verdict == gating::GateVerdict::inconclusive) return "Inconclusive; so far, " + found;
  return (run.verdict == gating::GateVerdict::fail ? "Failed, with " : "Passed, with ") + found;
}

report::Table step_table(const std::vector<gating::StepRecord>& steps) {
  report::Table table({"Step", "Outcome", "Time", "Why"}, "<<><");
  for (const gating::StepRecord& step : steps) {
    std::string status = enum_name(step.status);
    std::ranges::replace(status, '_', ' ');
    table.add({step.name, status, format_duration(step.seconds), step.reason.value_or("")});
  }
  return table;
}

/// Steps that were skipped for one reason, as all but two are by --pull-request, share a last row.
report::Table short_step_table(const std::vector<gating::StepRecord>& steps) {
  constexpr std::ptrdiff_t most_repeats = 3;
  std::vector<gating::StepRecord> rows;
  Keyed<std::size_t> shared;
  for (const gating::StepRecord& step : steps) {
    const auto alike = std::ranges::count(steps, step.reason, &gating::StepRecord::reason);
    if (step.status != gating::StepStatus::skipped || !step.reason || alike <= most_repeats) {
      rows.push_back(step);
    } else if (find_key(shared, *step.reason) == nullptr) {
      shared.emplace_back(*step.reason, alike);
    }
  }
  for (const auto& [reason, count] : shared)
    rows.push_back({.name = count_of(count, "other"), .reason = reason});
  return step_table(rows);
}

report::Table gate_table(const gating::Gates& gates) {
  report::Table table({"Gate", "Verdict", "Why"}, "<<<");
  for (const gating::Gate& gate : gates)
    table.add({gate.name, enum_name(gate.verdict), gate.reason});
  return table;
}

/// Returns the steps' results in the order of the registry, each with its kind.
std::vector<std::pair<const ResultKind*, const Result*>> results_in_order(const RunResult& run) {
  std::vector<std::pair<const ResultKind*, const Result*>> ordered;
  for (const Method& method : methods()) {
    if (!method.step) continue;
    const ResultKind& kind = method.command.results.at(0);
    if (const auto* result = find_key(run.results, kind.name))
      ordered.emplace_back(&kind, result->get());
  }
  return ordered;
}

report::Section repeat_section(const RunResult& run) {
  const Provenance& repeat = run.repeat;
  report::Table facts({"What", "Value"}, "<<");
  facts.rows = {{"Command", repeat.command},
                {"deepassay", run.version},
                {"Numerics version", std::to_string(repeat.numerics_version)},
                {"Device", repeat.device},
                {"Processor", repeat.cpu},
                {"Seed", std::to_string(run.subject.seed)},
                {"Training", settings_line(write_json(run.subject.training))},
                {"Checksums", settings_line(write_json(repeat.digests))}};
  if (repeat.framework) facts.add({"Framework", *repeat.framework});
  for (const auto& [kind, result] : results_in_order(run))
    facts.add({"Settings of " + kind->name, settings_line(*result)});
  if (const auto* campaign = run.result<mutation::MutationResult>()) {
    for (const std::string& note : campaign->profile.value_or(Names()))
      facts.add({"--pull-request", note});
  }
  report::Section project{.title = "The project file", .fold = report::Section::Fold::folded};
  project.body.add(report::Verbatim{repeat.project_text});
  report::Section section{
      .title = "How to repeat it", .fold = report::Section::Fold::folded, .id = "repeat"};
  section.body
      .say(
          "On the same type of processor, these give the same trained models. A search that ends "
          "by the clock finds more on a faster machine.")
      .add(std::move(facts))
      .add(std::move(project));
  return section;
}

void add_sections(const RunResult& run, report::Document& document) {
  for (const auto& [kind, result] : results_in_order(run)) {
    document.add_detail(report::Section{kind->question, result->document(),
                                        report::Section::Fold::folded, kind->name});
  }
  report::Section steps{"What was run", {}, report::Section::Fold::folded, "steps"};
  steps.body.add(step_table(run.steps));
  if (!run.gates.empty()) steps.body.add(gate_table(run.gates));
  document.add_detail(std::move(steps)).add_detail(repeat_section(run));
}

/// Returns "2 more findings and 3 notes".
std::string others_words(const report::Findings& others) {
  const auto notes = static_cast<std::size_t>(
      std::ranges::count(others, report::Level::note, &report::Finding::level));
  Names parts;
  if (notes < others.size()) parts.push_back(count_of(others.size() - notes, "more finding"));
  if (notes > 0) parts.push_back(count_of(notes, "note"));
  return join_words(parts);
}

}  // namespace

// A page is read from its top, so the findings come first there. A terminal is read from its end,
// so they come last.
report::Document RunResult::document() const {
  report::Document document{.topic = "report", .headline = run_headline(*this)};
  const auto [first, others] = report::first_findings(findings);
  for (const std::string& sentence : tested) document.say(sentence);
  document.say("").add_summary(short_step_table(steps));
  if (!gates.empty()) document.add_summary(gate_table(gates));
  document.add(first);
  if (!others.empty()) {
    report::Section rest{.title = others_words(others), .fold = report::Section::Fold::folded};
    rest.body.add(others);
    document.add_detail(std::move(rest))
        .say("")
        .add_summary(report::Paragraph{"The report has " + others_words(others) + "."});
  }
  for (const std::string& warning : warnings) document.explain("Warning: " + warning + ".");
  add_sections(*this, document.add(report::Headline{}));
  return document;
}

report::Document RunResult::summary() const {
  report::Document document{.headline = run_headline(*this)};
  for (const std::string& sentence : tested) document.say(sentence);
  document.add(findings).add(gate_table(gates)).add(short_step_table(steps));
  return document;
}

report::Document ComparisonResult::document() const {
  report::Document document{.topic = "comparison"};
  document.add(gate_table(gates));
  for (const gating::Gate& gate : gates) {
    if (gate.no_longer_killed && !gate.no_longer_killed->empty())
      document.say(fmt::format("No longer killed: {}.", join_words(*gate.no_longer_killed)));
  }
  return document;
}

}  // namespace deepassay::app
