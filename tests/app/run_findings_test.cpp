#include "app/gates/gates.hpp"
#include "app/made_evidence.hpp"
#include "app/run/result.hpp"
#include "report/render.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay::app {
namespace {

using gating::Gate;
using gating::RunEvidence;
using metamorphic::CheckVerdict;
using testing::StartsWith;

Names finding_titles(const report::Findings& findings) {
  Names titles;
  for (const report::Finding& finding : findings)
    titles.push_back(enum_name(finding.level) + ": " + finding.title);
  return titles;
}

report::Findings findings_by_default_gates(const RunEvidence& run) {
  return run_findings(run, judge_gates({}, run, {}));
}

}  // namespace

TEST(RunFindings, TheGravestComeFirstAndGatesBeforeSteps) {
  RunEvidence run = gating::run_without_verdicts();
  run.overlap = Overlap{.inputs = 100, .rows = 2};
  add_checks(run, {CheckVerdict::inconclusive, CheckVerdict::fail});
  const report::Findings findings = run_findings(
      run, {Gate::unanswered("d_score", "None."), Gate::of("metric", true, "High."),
            Gate::of("k_score", false, "Low."), Gate::of("metamorphic", false, "One failed.")});
  EXPECT_THAT(finding_titles(findings),
              ElementsAre("fault: The gate 'k_score' fails.", "fault: The check 'check_1' fails.",
                          "open: The gate 'd_score' has no answer.",
                          "note: 2 of the 100 test rows are also training rows.",
                          "note: 1 metamorphic check gave no answer."));
  EXPECT_EQ(findings.at(0).kind, std::nullopt);
  EXPECT_EQ(findings.at(0).command, "deepassay strengthen");
  EXPECT_EQ(findings.at(1).kind, "metamorphic");
}

TEST(RunFindings, AnUnfinishedStepIsNamedWithItsReason) {
  RunEvidence run = gating::run_without_verdicts();
  run.steps.back() = {"mutate", gating::StepStatus::out_of_time, "The budget was spent."};
  const report::Findings findings = findings_by_default_gates(run);
  EXPECT_THAT(finding_titles(findings), ElementsAre("open: The run is not complete."));
  EXPECT_THAT(findings.at(0).details,
              ElementsAre("'mutate' did not finish.", "mutate: The budget was spent."));
}

TEST(RunFindings, ABrokenModelFileIsNotCalledFreeOfBugs) {
  RunEvidence run = gating::run_without_verdicts();
  add_checks(run, {CheckVerdict::pass});
  run.model_file = gating::file_with(0.9);
  EXPECT_THAT(finding_titles(findings_by_default_gates(run)),
              ElementsAre(StartsWith("note: No sign of a bug")));
  run.model_file = gating::file_with(0.5);
  EXPECT_THAT(finding_titles(findings_by_default_gates(run)),
              ElementsAre("fault: The model file does not work."));
}

TEST(RunFindings, ALeakIsToldOnceEvenIfItIsAllowed) {
  RunEvidence run = gating::run_without_verdicts();
  run.overlap = Overlap{.inputs = 100, .rows = 90, .is_leak = true};
  EXPECT_THAT(finding_titles(findings_by_default_gates(run)),
              ElementsAre("fault: The test set holds training rows."));
  const report::Findings allowed = run_findings(run, {});
  ASSERT_EQ(allowed.size(), 1U);
  EXPECT_THAT(allowed[0].next, HasSubstr("The project allows that."));
}

TEST(Tested, AModelFileSaysNothingAboutTheCodeThatTrainedIt) {
  RunResult run;
  run.steps = gating::run_without_verdicts().steps;
  run.model_file = gating::file_with(0.9);
  run.overlap = Overlap();
  run.subject.model_file = "model.onnx";
  run.subject.retrained_as = {"The retrained network has no dropout."};
  EXPECT_THAT(tested_sentences(run),
              ElementsAre("The model file model.onnx scores accuracy 0.9000 on 100 test inputs; a "
                          "constant guess scores 0.5000.",
                          "Tested: that file. This says nothing about the code that trained it."));
  add_checks(run, {CheckVerdict::pass});
  EXPECT_THAT(tested_sentences(run), ElementsAre(testing::_, HasSubstr("and our retraining of it"),
                                                 run.subject.retrained_as[0]));
}

TEST(Tested, ACampaignSaysWhichNetworkWasRetrained) {
  const Scratch folder;
  load_blobs(folder, Json::parse(R"({"mutation": {"operators": {"change_label": [95]}}})"));
  auto campaign = read_json<mutation::MutationResult>(succeed(folder, {"mutate"}));
  const std::string sentence = "The retrained network has no dropout.";
  campaign.subject.retrained_as = {sentence};
  report::Findings findings;
  campaign.add_findings(findings, {});
  EXPECT_THAT(write_json(findings).dump(), HasSubstr(sentence));
  EXPECT_THAT(report::render_terminal(campaign.document()), HasSubstr(sentence));
}

TEST(Junit, OnlyGatesFailARunAndNamesStayText) {
  RunEvidence run = gating::run_without_verdicts();
  add_checks(run, {CheckVerdict::fail});
  EXPECT_THAT(junit_xml(run, {}, {}), Not(HasSubstr("<failure")));
  const std::string xml = junit_xml(
      run, {Gate::of("metamorphic", false, "<b>"), Gate::unanswered("k_score", "")}, {"A script."});
  EXPECT_THAT(xml, HasSubstr(R"(name="gates" tests="3" failures="1" errors="1" skipped="1")"));
  EXPECT_THAT(xml, HasSubstr(R"(name="metamorphic" tests="1" failures="1")"));
  EXPECT_THAT(xml, HasSubstr(R"(<failure message="&lt;b&gt;"/>)"));
}

}  // namespace deepassay::app
