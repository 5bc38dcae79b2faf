// The results of `run` and `compare`.
#pragma once

#include "app/gates/evidence.hpp"
#include "app/gates/gate.hpp"

namespace deepassay::app {

/// What someone needs to get the same results again.
struct Provenance {
  std::string command;
  int numerics_version = 0;
  std::string device;
  std::string cpu;
  std::optional<std::string> framework;
  Keyed<std::string> digests;
  std::string project_text;

  void declare(Fields& fields);
};

// NOLINTNEXTLINE(misc-multiple-inheritance): the second base is plain data, which the gates read.
struct RunResult : ProjectResult, gating::RunEvidence {
  double budget = 0;
  Provenance repeat;
  gating::Gates gates;
  gating::GateVerdict verdict = gating::GateVerdict::inconclusive;
  report::Findings findings;
  Names tested;

  std::string kind() const override { return "run"; }
  void declare_body(Fields& fields) override;
  report::Document document() const override;
  /// Returns the content of summary.md: the top of the page, without the steps' sections.
  report::Document summary() const;
  /// Returns junit.xml, summary.md, and the tables of the run and of its steps.
  OutputFiles files() const override;
};

struct ComparisonResult : Result {
  gating::GateVerdict verdict = gating::GateVerdict::inconclusive;
  gating::Gates gates;

  std::string kind() const override { return "comparison"; }
  void declare_fields(Fields& fields) override;
  report::Document document() const override;
};

/// Returns the findings of the gates, the overlap and all steps, the gravest first.
report::Findings run_findings(const gating::RunEvidence& run, const gating::Gates& gates);

/// Returns sentences on the model file's score, and on what was tested and what was not.
Names tested_sentences(const RunResult& run);

/// Writes gates, steps, checks and mutants as test cases. Only gates fail a run, so a surviving
/// mutant is a skipped case. `tested` says what the run was about.
std::string junit_xml(const gating::RunEvidence& run, const gating::Gates& gates,
                      const Names& tested);

/// Gives `result` the exit status that its gates call for, and the reason of the deciding gate.
Outcome gated_outcome(std::shared_ptr<const Result> result, const gating::Gates& gates);

/// Lists a step's settings on one line, under the names that its saved result gives them.
std::string settings_line(const Result& result);
/// Lists the settings in any saved JSON object on one line.
std::string settings_line(const Json& settings);

}  // namespace deepassay::app
