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

MapResult result_with_slice() {
  auto result = result_with_cell<MapResult>(10, 9);
  result.has_slices = true;
  result.slices = {{"age is at least 10", 10, 9, 0.9, 0.1}};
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

TEST(MapFindings, ASliceIsAWeaknessWhoseAdviceFollowsItsEvidence) {
  MapResult result = result_with_slice();
  const auto finding = [&] { return findings_from(result).at(0); };
  EXPECT_EQ(finding().level, Level::weakness);
  EXPECT_EQ(finding().title,
            "Where age is at least 10, the model fails on 90% of inputs, against 10% elsewhere");
  EXPECT_THAT(finding().next, HasSubstr("Check the labels"));
  result.slices[0].other_trainings = 4;
  EXPECT_THAT(finding().details, ElementsAre(testing::_, HasSubstr("Only this model has it")));
  EXPECT_THAT(finding().next, HasSubstr("another seed"));
  result.slices[0].training = SliceInTraining{.thin = true};
  EXPECT_THAT(finding().next, HasSubstr("Collect more"));
  result.can_generate = true;
  result.classes[1] = "big dog; ls";
  result.studied_class = 1;
  EXPECT_EQ(finding().command, "deepassay generate --slice 1 --class 'big dog; ls'");
}

TEST(MapFindings, ABadCellAloneIsNoFinding) {
  EXPECT_TRUE(findings_from(result_with_cell<MapResult>(10, 9)).empty());
}

TEST(MapFindings, DoubtfulLabelsAreAWeaknessOnlyBeyondTheTrainingsOwnMistakes) {
  MapResult result;
  result.label_review =
      LabelReview{.trainings = 5, .doubted = 40, .sure = 30, .sure_by_chance = 25};
  EXPECT_EQ(findings_from(result).at(0).level, Level::note);
  result.label_review = LabelReview{.trainings = 5, .doubted = 40, .sure = 30, .sure_by_chance = 5};
  EXPECT_EQ(findings_from(result).at(0).level, Level::weakness);
}

TEST(MapFindings, NoFailureGivesNoFinding) {
  EXPECT_TRUE(findings_from(MapResult()).empty());
  EXPECT_TRUE(findings_from(GenerationResult()).empty());
}

TEST(MapFindings, OnlyTestRowsThatTheModelSawGetACaveat) {
  MapResult result = result_with_slice();
  result.subject.file_saw_test_rows = true;
  EXPECT_THAT(findings_from(result).at(0).details,
              ElementsAre(testing::_, HasSubstr("trained on these")));
  EXPECT_THAT(report::render_terminal(result.document()), HasSubstr("trained on these"));
  result.settings.set = "other";
  EXPECT_EQ(findings_from(result).at(0).details.size(), 1U);
}

TEST(GenerationFindings, NameOnlyTheTargetsThatHaveFailures) {
  const report::Finding finding = findings_from(result_with_failures()).at(0);
  EXPECT_EQ(finding.level, Level::weakness);
  EXPECT_EQ(finding.check, new_failures_check);
  EXPECT_THAT(finding.details, ElementsAre("It found 2 such edits: 2 at or next to age 10 to 19."));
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
