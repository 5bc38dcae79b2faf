#include "methods/mutation/findings.hpp"

#include "report/render.hpp"
#include "support/files.hpp"

namespace deepassay::mutation {
namespace {

using report::Level;

MutantResult mutant_with(const std::string& name, MutantOnSet on_test, MutantOnSet on_train = {}) {
  MutantResult mutant{{.id = name, .operator_name = name, .description = name + " happens"}};
  mutant.sets = {{"train", std::move(on_train)}, {"test", std::move(on_test)}};
  return mutant;
}

MutationResult result_with(std::vector<MutantResult> mutants) {
  MutationResult result;
  SetResult set{{.k_score = 0.25, .killed = 1, .judged = 4}};
  set.original = {{.mean = 0.9, .deviation = 0.01}};
  result.sets = {{"train", set}, {"test", set}};
  result.control = mutant_with("control", {});
  result.mutants = std::move(mutants);
  return result;
}

report::Findings findings_of(const MutationResult& result, const GateNames& gates = {}) {
  report::Findings findings;
  result.add_findings(findings, gates);
  return findings;
}

auto is_finding(Level level, std::string_view check) {
  return testing::AllOf(testing::Field(&report::Finding::level, level),
                        testing::Field(&report::Finding::check, std::string(check)));
}

}  // namespace

TEST(MutationFindings, OnlySurvivorsThatTheTrainingSetKillsAreAWeakness) {
  const auto findings = findings_of(
      result_with({mutant_with("change_label", {}, {.killed = true}), mutant_with("add_bias", {}),
                   mutant_with("remove_bias", {.killed = true})}));
  ASSERT_THAT(findings, ElementsAre(is_finding(Level::weakness, missed_faults_check),
                                    is_finding(Level::note, "mutation_score")));
  EXPECT_THAT(findings[0].details,
              ElementsAre("The test set does not notice when change_label happens."));
  EXPECT_EQ(findings[1].title, "The test set kills 1 of 4 mutants: k-score 0.25");
}

TEST(MutationFindings, AScriptsModelIsJudgedInPythonAndAFileByTheCommand) {
  MutationResult result = result_with({mutant_with("add_bias", {})});
  result.mutants[0].noticed_by.resize(1);
  result.acceptance.emplace();
  result.subject.model_file = "model.keras";
  EXPECT_EQ(findings_of(result).at(0).command, "deepassay accept model.keras");
  result.subject.program = "train.py";
  EXPECT_EQ(findings_of(result).at(0).command, std::nullopt);
  EXPECT_THAT(findings_of(result).at(0).next, HasSubstr("deepassay.accept(model, test_data)"));
}

TEST(MutationFindings, WithoutTheTrainingSetEverySurvivorIsAWeakness) {
  MutationResult result = result_with({mutant_with("add_bias", {.predicted = true})});
  result.sets[0].second.scored = false;
  const auto findings = findings_of(result);
  EXPECT_THAT(findings[0], is_finding(Level::weakness, "survivors"));
  EXPECT_THAT(findings[0].details, ElementsAre(HasSubstr("(predicted).")));
}

TEST(MutationFindings, DamagedDataThatScoreBetterAreNoHint) {
  const Survivors survivors = find_survivors(result_with(
      {mutant_with("change_label", {.better = true}), mutant_with("users_own", {.better = true}),
       mutant_with("add_bias", {.better = true})}));
  EXPECT_THAT(survivors.hints, ElementsAre(testing::Field(&Survivor::id, "add_bias")));
  EXPECT_EQ(survivors.unnoticed.size(), 2U);
}

TEST(MutationFindings, WhatMayBeChanceIsNoFindingOfItsOwn) {
  MutationResult result = result_with({mutant_with("add_bias", {.better = true})});
  result.control = mutant_with("control", {.killed = true});
  const auto findings = findings_of(result);
  ASSERT_THAT(findings, ElementsAre(is_finding(Level::note, "mutation_score")));
  EXPECT_THAT(findings[0].details.back(), HasSubstr("from its own retraining"));
}

TEST(MutationFindings, AModelFileIsBlamedOnlyBeyondTheNoise) {
  MutationResult result = result_with({});
  result.model_file = FileScore{.metric = 0.87, .standard_error = 0.01};
  EXPECT_EQ(findings_of(result).size(), 1U);
  result.model_file->metric = 0.8;
  EXPECT_THAT(findings_of(result)[0], is_finding(Level::weakness, "file_behind_originals"));
  result.model_file->lower_is_better = true;
  EXPECT_EQ(findings_of(result).size(), 1U);
}

TEST(MutationFindings, AGateIsAdvisedUnlessOneWatchesTheScore) {
  EXPECT_THAT(findings_of(result_with({}), {{"metric"}})[0].next, HasSubstr("Keep this"));
  EXPECT_EQ(findings_of(result_with({}), {{"baseline_k_score"}})[0].next, "A gate watches this.");
}

TEST(MutationResult, AMutantWithoutAVerdictIsSavedWithNullFieldsAndReadBack) {
  MutationResult result = result_with({mutant_with("add_bias", {})});
  result.mutants[0].status = MutantStatus::timed_out;
  result.mutants[0].sets = {{"train", std::nullopt}, {"test", std::nullopt}};
  const Json json = result_json(result);
  EXPECT_TRUE(json.at("mutants").at(0).at("sets").at("test").at("values").is_null());
  const auto read = read_json<MutationResult>(json);
  EXPECT_EQ(result_json(read), json);
  EXPECT_EQ(read.mutants[0].verdict_word(), "timed out");
  EXPECT_THAT(report::render_terminal(read.document()), HasSubstr("add_bias is in no score"));
}

}  // namespace deepassay::mutation
