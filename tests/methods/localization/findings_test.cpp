#include "methods/localization/result.hpp"
#include "support/files.hpp"

namespace deepassay::localization {
namespace {

LocalizationResult with_confusions() {
  LocalizationResult result;
  result.settings.shared.set = "test";
  result.model.classes = {"cat", "dog", "fox"};
  result.asked.failing = 9;
  result.related = {{.focus = {2, 1}, .failing = 7},
                    {.focus = {0, 1}, .failing = 2},
                    {.focus = {2}, .failing = 7}};
  return result;
}

report::Findings findings_of(const LocalizationResult& result) {
  report::Findings findings;
  result.add_findings(findings, {});
  return findings;
}

}  // namespace

TEST(LocalizationFindings, TheMostFrequentConfusionIsANote) {
  const report::Findings findings = findings_of(with_confusions());
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].level, report::Level::note);
  EXPECT_EQ(findings[0].title, "The most frequent error: class fox is taken for dog on 7 inputs");
  EXPECT_TRUE(findings[0].details.empty());
}

TEST(LocalizationFindings, AModelWithoutFailuresHasNone) {
  EXPECT_TRUE(findings_of(LocalizationResult()).empty());
}

TEST(LocalizationFindings, ARegressionNamesItsThreshold) {
  LocalizationResult result;
  result.settings.threshold = 0.25;
  result.asked.failing = 1;
  EXPECT_EQ(findings_of(result).at(0).title, "The model errs by more than 0.2500 on 1 input");
}

TEST(LocalizationFindings, RowsThatTheFileWasTrainedOnGetACaveat) {
  LocalizationResult result = with_confusions();
  result.subject.file_saw_test_rows = true;
  EXPECT_EQ(findings_of(result).at(0).details.size(), 1U);
  result.settings.shared.set = "other";
  EXPECT_TRUE(findings_of(result).at(0).details.empty());
}

}  // namespace deepassay::localization
