#include <fmt/format.h>

#include <algorithm>

#include "methods/metamorphic/result.hpp"

namespace deepassay::metamorphic {
namespace {

/// Completes "No sign of a bug in ...".
std::string tested_training(const SubjectSummary& subject) {
  return subject.program.value_or(subject.model_file ? "the model, as our engine runs and trains it"
                                                     : "the model or its training");
}

}  // namespace

void MetamorphicResult::add_findings(report::Findings& findings, const GateNames& gates) const {
  using report::Level;
  for (const CheckResult& check : checks_with(CheckVerdict::fail)) {
    const FaultPlace place = check.evidence.place.value_or(FaultPlace());
    findings.push_back({.level = Level::fault,
                        .title = fmt::format("The check {} fails", quote(check.name)),
                        .details = {"Expected: " + check.expected, "Seen: " + check.reason},
                        .next = "Look for its usual causes. " + check.cause,
                        .kind = kind(),
                        .file = place.file,
                        .line = place.line,
                        .cell = place.cell});
  }
  Names open;
  for (const CheckResult& check : checks_with(CheckVerdict::inconclusive))
    open.push_back(check.name + ": " + check.reason);
  if (!open.empty()) {
    findings.push_back({.level = Level::note,
                        .title = count_of(open.size(), "metamorphic check") + " gave no answer",
                        .details = open,
                        .next = "Do not count on what they would have checked.",
                        .kind = kind()});
  }
  // Beside a model file that does not work, a reassurance would mislead.
  if (counts.fail > 0 || counts.pass == 0 || std::ranges::count(gates.failed, "model_file") > 0)
    return;
  findings.push_back(
      {.level = Level::note,
       .title = fmt::format("No sign of a bug in {}: {}", tested_training(subject), headline()),
       .details = subject.retrained_as,
       .next = "Declare what you intend under 'metamorphic: intent', and more checks apply.",
       .kind = kind()});
}

}  // namespace deepassay::metamorphic
