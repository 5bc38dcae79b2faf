#include "methods/generation/result.hpp"

#include "report/render.hpp"
#include "support/files.hpp"

namespace deepassay::generation {
namespace {

using report::Level;

/// Makes a map of two cells. The first has 1,000 inputs, of which 100 fail.
template <class Kind>
Kind result_with_cell(std::size_t inputs, std::size_t failures) {
  Kind result;
  result.settings.set = "test";
  result.classes = {"cat", "dog"};
  result.features = {FeatureSummary{.name = "age", .ranges = {{0, 9}, {10, 19}}},
                     FeatureSummary{.levels = {""}, .ranges = {{0, 0}}}};
  result.map = {1000 + inputs, 100 + failures};
  for (const CellCount count : {CellCount{1000, 100}, CellCount{inputs, failures}}) {
    result.map.cells.push_back({{static_cast<int>(result.map.cells.size()), 0},
                                count.inputs,
                                count.failures,
                                count.rate(),
                                std::array{count.interval().low, count.interval().high},
                                count.shade()});
  }
  return result;
}

GenerationResult result_with_failures() {
  auto result = result_with_cell<GenerationResult>(10, 1);
  const GeneratedFailure doubted{.target = {0},
                                 .prediction = {1},
                                 .doubted = true,
                                 .preview = {.difference = {{{TextRun::Change::added, "<new>"}}}}};
  GeneratedFailure vetted = doubted;
  vetted.doubted = false;
  vetted.vetted = true;
  result.targets = {
      {.cell = {0, 0}, .searches = {{.nearest = 3}}},
      {.cell = {1, 0}, .close = 2, .searches = {{.nearest = 0}}, .failures = {doubted, vetted}}};
  result.close = 2;
  return result;
}

report::Findings findings_from(const Result& result) {
  report::Findings findings;
  result.add_findings(findings, {});
  return findings;
}

}  // namespace

TEST(MapFindings, ACellThatSurelyFailsMoreOftenIsAWeakness) {
  const report::Findings findings = findings_from(result_with_cell<MapResult>(10, 9));
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].level, Level::weakness);
  EXPECT_EQ(findings[0].title,
            "The clearest weak spot is age 10 to 19, where the model fails on 9 of 10 inputs");
}

TEST(MapFindings, FewFailuresOrTheUsualRateMayBeChance) {
  for (const auto& [inputs, failures] : {std::pair{4U, 4U}, {1000U, 110U}}) {
    const report::Finding finding =
        findings_from(result_with_cell<MapResult>(inputs, failures)).at(0);
    EXPECT_EQ(finding.level, Level::note);
    EXPECT_THAT(finding.title, HasSubstr("may be chance"));
  }
}

TEST(MapFindings, NoFailureGivesNoFinding) {
  EXPECT_TRUE(findings_from(MapResult()).empty());
  EXPECT_TRUE(findings_from(GenerationResult()).empty());
}

TEST(MapFindings, OnlyTestRowsThatTheModelSawGetACaveat) {
  auto result = result_with_cell<MapResult>(10, 9);
  result.subject.file_saw_test_rows = true;
  EXPECT_THAT(findings_from(result).at(0).details, ElementsAre(HasSubstr("trained on these")));
  EXPECT_THAT(report::render_terminal(result.document()), HasSubstr("trained on these"));
  result.settings.set = "other";
  EXPECT_TRUE(findings_from(result).at(0).details.empty());
}

TEST(GenerationFindings, NameOnlyTheTargetsThatHaveFailures) {
  const report::Finding finding = findings_from(result_with_failures()).at(0);
  EXPECT_EQ(finding.level, Level::weakness);
  EXPECT_EQ(finding.check, new_failures_check);
  EXPECT_THAT(finding.details, ElementsAre("2 at or next to age 10 to 19."));
}

TEST(GenerationResult, ShowsTheSameAfterItWasSaved) {
  const GenerationResult result = result_with_failures();
  const auto read = read_json<GenerationResult>(result_json(result));
  EXPECT_THAT(read.vetted_rows(), ElementsAre(1U));
  const std::string page = report::render_html(read.document(), "1");
  EXPECT_EQ(page, report::render_html(result.document(), "1"));
  for (const char* text : {"was not reached", "doubts the label of 1", "&lt;new&gt;"})
    EXPECT_THAT(page, HasSubstr(text));
}

}  // namespace deepassay::generation
