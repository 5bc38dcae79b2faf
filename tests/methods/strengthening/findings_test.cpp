#include "methods/mutation/result.hpp"
#include "methods/strengthening/result.hpp"
#include "support/files.hpp"

namespace deepassay::strengthening {
namespace {

/// Of two targets, one is killed once one input is added.
StrengtheningResult with_one_more_kill() {
  StrengtheningResult result;
  result.set = "test";
  result.targets = 2;
  result.added.resize(1);
  result.added_file = "/project/out/strengthening/added.npz";
  result.set_confirmation({.before = {.killed = 1},
                           .after = {.killed = 2},
                           .mutants = {{.target = true, .after = {true}},
                                       {.target = true},
                                       {.before = {true}, .after = {true}}}});
  return result;
}

std::string advice_after(const StrengtheningResult& result) {
  report::Findings findings{{.check = std::string(mutation::missed_faults_check)}};
  result.add_findings(findings, {});
  EXPECT_EQ(findings.size(), 1U);
  return findings[0].next;
}

}  // namespace

TEST(StrengtheningFindings, AGainTellsWhichFileToAdd) {
  StrengtheningResult result = with_one_more_kill();
  EXPECT_EQ(advice_after(result),
            "With 1 more input, the set 'test' kills 1 of its 2 killable survivors. Look them "
            "over, and add strengthening/added.npz from the output folder to your tests.");
  result.keep_split_as = {"test", "held_out"};
  EXPECT_THAT(advice_after(result), HasSubstr("rename it to 'held_out'"));
}

TEST(StrengtheningFindings, KillsThatNeededNoHelpAreNoGain) {
  StrengtheningResult result = with_one_more_kill();
  result.targets_killed_before = 1;
  EXPECT_THAT(advice_after(result), HasSubstr("found no inputs that catch them"));
  EXPECT_THAT(advice_after({}), HasSubstr("found no inputs that catch them"));
}

TEST(StrengtheningFindings, KillsOfOtherMutantsAreInTheHeadline) {
  StrengtheningResult result = with_one_more_kill();
  result.set_confirmation(
      {.before = {.killed = 1}, .after = {.killed = 3}, .mutants = {{.target = true}}});
  EXPECT_THAT(result.headline(),
              HasSubstr("kills 0 of its 2 killable survivors, and 3 mutants in all instead of 1"));
}

TEST(StrengtheningFindings, AKilledControlAndLostKillsAreInTheHeadline) {
  StrengtheningResult result = with_one_more_kill();
  result.set_confirmation({.before = {.killed = 3}, .control = {.after = {true}}});
  EXPECT_THAT(result.headline(), HasSubstr("but also the control"));
  EXPECT_THAT(result.headline(), HasSubstr("so do not use it"));
  result = with_one_more_kill();
  result.set_confirmation(
      {.mutants = {{.target = true, .after = {true}}}, .control = {.after = {true}}});
  EXPECT_EQ(advice_after(result), "");
}

}  // namespace deepassay::strengthening
