#include "methods/metamorphic/result.hpp"
#include "report/render.hpp"
#include "support/files.hpp"

namespace deepassay::metamorphic {
namespace {

using report::Level;

MetamorphicResult result_with(const std::vector<CheckVerdict>& verdicts) {
  MetamorphicResult result;
  for (const CheckVerdict verdict : verdicts) {
    result.add({{fmt::format("check{}", result.checks.size()), CheckKind::behaviour, "All is well.",
                 "A slip."},
                {verdict, "Something."}});
  }
  return result;
}

report::Findings findings_of(const MetamorphicResult& result, const GateNames& gates = {}) {
  report::Findings findings;
  result.add_findings(findings, gates);
  return findings;
}

}  // namespace

TEST(MetamorphicFindings, EachFailureIsAFaultAndTheOpenChecksShareANote) {
  using enum CheckVerdict;
  MetamorphicResult result = result_with({inconclusive, fail, pass, inconclusive, fail});
  result.checks[4].evidence.place = FaultPlace{"train.py", 12};
  const report::Findings findings = findings_of(result);
  ASSERT_EQ(findings.size(), 3);
  EXPECT_EQ(findings[0].level, Level::fault);
  EXPECT_EQ(findings[0].title, "The check 'check1' fails");
  EXPECT_THAT(findings[0].details, ElementsAre("Expected: All is well.", "Seen: Something."));
  EXPECT_EQ(findings[1].file, "train.py");
  EXPECT_EQ(findings[1].line, 12);
  EXPECT_EQ(findings[2].level, Level::note);
  EXPECT_THAT(findings[2].details, ElementsAre("check0: Something.", "check3: Something."));
}

TEST(MetamorphicFindings, PassedChecksNameWhatWasTested) {
  MetamorphicResult result = result_with({CheckVerdict::pass, CheckVerdict::not_applicable});
  EXPECT_EQ(findings_of(result).at(0).title,
            "No sign of a bug in the model or its training: 1 of 1 check passed");
  result.subject.model_file = "model.onnx";
  EXPECT_THAT(findings_of(result).at(0).title, HasSubstr("as our engine runs and trains it"));
  result.subject.program = "train.py";
  EXPECT_THAT(findings_of(result).at(0).title, HasSubstr("in train.py:"));
}

TEST(MetamorphicFindings, NothingReassuresWithoutAPassOrBesideABrokenModelFile) {
  EXPECT_TRUE(findings_of(result_with({CheckVerdict::not_applicable})).empty());
  EXPECT_TRUE(findings_of(result_with({CheckVerdict::pass}), {.failed = {"model_file"}}).empty());
}

TEST(MetamorphicDocument, TheTerminalGroupsChecksByTheirVerdict) {
  using enum CheckVerdict;
  EXPECT_EQ(report::render_terminal(result_with({pass, pass, fail, not_applicable}).document()),
            "1 of 3 checks failed.\n\n"
            "check2 (behaviour)\n"
            "  Expected: All is well.\n"
            "  Seen:     Something.\n"
            "  Causes:   A slip.\n\n"
            "Passed\n"
            "  check0, check1  Something.\n\n"
            "Not applicable\n"
            "  check3: Something.\n");
}

}  // namespace deepassay::metamorphic
