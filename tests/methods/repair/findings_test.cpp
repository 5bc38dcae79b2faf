#include "methods/generation/result.hpp"
#include "methods/repair/result.hpp"
#include "support/files.hpp"

namespace deepassay::repair {
namespace {

RepairResult repair_that_holds() {
  RepairResult result;
  result.failures.held_out = 40;
  result.repaired.held_out_accuracy = 0.9;
  result.control.held_out_accuracy = 0.25;
  result.against_control.held_out.better = true;
  result.model_file = "/project/out/repair/repaired.keras";
  result.use = "load it";
  return result;
}

/// Returns the findings of `generate` and of the repair.
report::Findings findings_of(const RepairResult& result) {
  report::Findings findings{{.check = std::string(generation::new_failures_check)}};
  result.add_findings(findings, {});
  return findings;
}

}  // namespace

TEST(RepairFindings, ARepairThatBeatsItsControlIsRecommended) {
  const report::Findings findings = findings_of(repair_that_holds());
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_THAT(findings[0].next, HasSubstr("try the repaired model"));
  EXPECT_EQ(findings[0].command, "load it");
  EXPECT_EQ(findings[1].level, report::Level::note);
  EXPECT_THAT(findings[1].title, HasSubstr("90% of 40 held-out failures and its control 25%"));
  EXPECT_THAT(findings[1].next, HasSubstr("Try repair/repaired.keras from the output folder"));
}

TEST(RepairFindings, AnyOtherIsNot) {
  std::vector<RepairResult> others(4, repair_that_holds());
  others[0].against_control.held_out.better = false;
  others[1].regressed = true;
  others[2].against_control.test.worse = true;
  others[3].against_control.fresh_search = PairedChange{.worse = true};
  for (const RepairResult& result : others) {
    const report::Findings findings = findings_of(result);
    EXPECT_THAT(findings.at(0).details, ElementsAre(HasSubstr("not recommended")));
    EXPECT_NE(findings.at(0).command, "load it");
    EXPECT_THAT(findings.at(1).title, HasSubstr("do not use it"));
    EXPECT_THAT(findings.at(1).next, HasSubstr("Keep your model"));
  }
}

}  // namespace deepassay::repair
