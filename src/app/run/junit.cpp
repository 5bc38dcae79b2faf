#include <fmt/ranges.h>

#include <algorithm>

#include "app/run/result.hpp"
#include "methods/metamorphic/result.hpp"
#include "report/svg.hpp"

namespace deepassay::app {
namespace {

enum class CaseOutcome : std::uint8_t { passed, failure, error, skipped };

/// Apart from the first, these are the names of JUnit's elements.
Names enum_names(CaseOutcome /*any*/) { return {"passed", "failure", "error", "skipped"}; }

class TestSuite {
 public:
  explicit TestSuite(std::string name) : name_(std::move(name)) {}

  void add(std::string_view name, CaseOutcome outcome, std::string_view message,
           double seconds = 0) {
    const std::string text = report::escape_markup(message);
    cases_ += fmt::format(
        "<testcase classname=\"deepassay.{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n", name_,
        report::escape_markup(name), seconds,
        outcome == CaseOutcome::passed
            ? fmt::format("<system-out>{}</system-out>", text)
            : fmt::format("<{} message=\"{}\"/>", enum_name(outcome), text));
    outcomes_.push_back(outcome);
  }

  std::string xml() const {
    const auto count = [&](CaseOutcome outcome) { return std::ranges::count(outcomes_, outcome); };
    return fmt::format(
        "<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n"
        "{}</testsuite>\n",
        name_, outcomes_.size(), count(CaseOutcome::failure), count(CaseOutcome::error),
        count(CaseOutcome::skipped), cases_);
  }

 private:
  std::string name_;
  std::string cases_;
  std::vector<CaseOutcome> outcomes_;
};

std::string gate_suite(const gating::Gates& gates, const Names& tested) {
  TestSuite suite("gates");
  // This case judges nothing, so it must not count as a test that passed.
  if (!tested.empty())
    suite.add("tested", CaseOutcome::skipped, fmt::format("{}", fmt::join(tested, " ")));
  for (const gating::Gate& gate : gates) {
    CaseOutcome outcome = CaseOutcome::error;
    if (gate.verdict == gating::GateVerdict::pass) outcome = CaseOutcome::passed;
    if (gate.verdict == gating::GateVerdict::fail) outcome = CaseOutcome::failure;
    suite.add(gate.name, outcome, gate.reason);
  }
  return suite.xml();
}

std::string step_suite(const std::vector<gating::StepRecord>& steps) {
  TestSuite suite("steps");
  for (const gating::StepRecord& step : steps) {
    CaseOutcome outcome = step.is_unfinished() ? CaseOutcome::error : CaseOutcome::skipped;
    if (step.status == gating::StepStatus::done) outcome = CaseOutcome::passed;
    suite.add(step.name, outcome, step.reason.value_or(""), step.seconds);
  }
  return suite.xml();
}

std::string check_suite(const metamorphic::MetamorphicResult& result, bool is_gated) {
  TestSuite suite("metamorphic");
  for (const metamorphic::CheckResult& check : result.checks) {
    CaseOutcome outcome = CaseOutcome::skipped;
    if (check.verdict == metamorphic::CheckVerdict::pass) outcome = CaseOutcome::passed;
    if (check.verdict == metamorphic::CheckVerdict::fail && is_gated)
      outcome = CaseOutcome::failure;
    suite.add(check.name, outcome, check.reason);
  }
  return suite.xml();
}

std::string mutant_suite(const mutation::MutationResult& result) {
  TestSuite suite("mutants");
  for (const mutation::MutantResult& mutant : result.mutants) {
    CaseOutcome outcome = is_failure(mutant.status) ? CaseOutcome::error : CaseOutcome::skipped;
    if (mutant.is_killed()) outcome = CaseOutcome::passed;
    suite.add(mutant.id, outcome, mutant.verdict_word() + ": " + mutant.description);
  }
  return suite.xml();
}

}  // namespace

std::string junit_xml(const gating::RunEvidence& run, const gating::Gates& gates,
                      const Names& tested) {
  std::string suites = gate_suite(gates, tested) + step_suite(run.steps);
  if (const auto* checks = run.result<metamorphic::MetamorphicResult>())
    suites += check_suite(*checks, find_named(gates, "metamorphic") != nullptr);
  if (const auto* campaign = run.result<mutation::MutationResult>())
    suites += mutant_suite(*campaign);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"deepassay\">\n{}"
      "</testsuites>\n",
      suites);
}

}  // namespace deepassay::app
