#include "methods/generation/result.hpp"
#include "methods/localization/result.hpp"
#include "methods/repair/result.hpp"
#include "support/files.hpp"

namespace deepassay::repair {
namespace {

/// Returns the findings of `generate`, of `localize` and of the repair.
report::Findings findings_of(bool beats_control, bool regressed) {
  RepairResult result;
  result.failures.held_out = 40;
  result.repaired.held_out_accuracy = 0.9;
  result.control.held_out_accuracy = 0.25;
  result.against_control.held_out.better = beats_control;
  result.regressed = regressed;
  result.model_file = "/project/out/repair/repaired.keras";
  report::Findings findings{{.check = std::string(generation::new_failures_check), .next = "Old."},
                            {.check = std::string(localization::suspects_check)}};
  result.add_findings(findings, {});
  return findings;
}

}  // namespace

TEST(RepairFindings, ARepairThatBeatsItsControlIsRecommended) {
  const report::Findings findings = findings_of(true, false);
  ASSERT_EQ(findings.size(), 3U);
  EXPECT_THAT(findings[0].next, HasSubstr("try the repaired model"));
  EXPECT_THAT(findings[1].next, HasSubstr("--layers blamed"));
  EXPECT_EQ(findings[2].level, report::Level::note);
  EXPECT_THAT(findings[2].title, HasSubstr("passes 90% of 40 held-out failures"));
  EXPECT_THAT(findings[2].details, ElementsAre(HasSubstr("without the failures passes 25%")));
  EXPECT_THAT(findings[2].next, HasSubstr("Try repair/repaired.keras from the output folder"));
}

TEST(RepairFindings, OneThatOnlyMatchesItsControlIsNot) {
  const report::Findings findings = findings_of(false, false);
  EXPECT_EQ(findings.at(0).next, "Old.");
  EXPECT_THAT(findings.at(2).next, HasSubstr("More epochs alone"));
}

TEST(RepairFindings, ALossOnTheTestSetOutweighsAnyGain) {
  const report::Findings findings = findings_of(true, true);
  EXPECT_EQ(findings.at(0).next, "Old.");
  EXPECT_EQ(findings.at(2).level, report::Level::weakness);
  EXPECT_THAT(findings.at(2).next, HasSubstr("Do not use it"));
}

}  // namespace deepassay::repair
