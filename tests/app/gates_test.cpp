#include "app/gates/gates.hpp"

#include "app/gates/comparison.hpp"
#include "app/gates/file_gates.hpp"
#include "app/made_evidence.hpp"
#include "app/run/saved_baseline.hpp"
#include "core/random.hpp"
#include "support/files.hpp"

namespace deepassay::gating {
namespace {

using metamorphic::CheckVerdict;

/// It has 20 mutants, which cost from 0 to `harm` standard deviations of accuracy.
Baseline drawn_baseline(double accuracy, double harm, std::uint64_t seed) {
  constexpr double deviation = 0.01;
  Random random{Stream(seed)};
  const auto draw = [&](double mean) {
    std::vector<double> values(10);
    std::ranges::generate(values, [&] { return mean + (deviation * random.normal()); });
    return values;
  };
  Baseline baseline;
  baseline.metric_label = "accuracy";
  baseline.inputs = 100;
  baseline.original = draw(accuracy);
  for (int i = 0; i < 20; ++i)
    baseline.mutants.emplace_back(std::to_string(i), draw(accuracy - (harm * deviation * i / 19)));
  return baseline;
}

Baseline patched_baseline(const Baseline& baseline, const char* patch) {
  Json json = result_json(baseline);
  json.merge_patch(Json::parse(patch));
  const Scratch folder;
  return app::read_baseline(folder.write("baseline.json", json.dump()));
}

Names verdicts(const Gates& gates) {
  Names all;
  for (const Gate& gate : gates) all.push_back(gate.name + " " + enum_name(gate.verdict));
  return all;
}

/// Its campaign has a k-score of 0.5, no d-score, and a loss of 0.2.
RunEvidence run_with_campaign() {
  mutation::MutationResult campaign;
  campaign.subject.metric_label = "loss";
  campaign.subject.lower_is_better = true;
  mutation::SetResult& test = campaign.sets.emplace_back("test", mutation::SetResult()).second;
  test.k_score = 0.5;
  test.original.mean = 0.2;
  RunEvidence run = run_without_verdicts();
  add_step_result(run, campaign_step, std::move(campaign));
  return run;
}

Names judged(const RunEvidence& run, const GateSettings& settings = {},
             const std::optional<Baseline>& baseline = {}) {
  return verdicts(judge_gates(settings, run, baseline));
}

}  // namespace

TEST(Comparison, OtherSeedsSeldomFailAGate) {
  int failed = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Gates gates =
        compare_campaigns(drawn_baseline(0.9, 3, seed), drawn_baseline(0.9, 3, seed + 100));
    failed += overall_verdict(gates) == GateVerdict::pass ? 0 : 1;
  }
  EXPECT_LE(failed, 8);
}

TEST(Comparison, OnlyADropFails) {
  const Baseline usual = drawn_baseline(0.9, 6, 1);
  EXPECT_THAT(verdicts(compare_campaigns(usual, drawn_baseline(0.87, 6, 2))),
              ElementsAre("baseline_metric fail", "baseline_k_score pass"));
  EXPECT_THAT(verdicts(compare_campaigns(usual, drawn_baseline(0.9, 0, 2))),
              ElementsAre("baseline_metric pass", "baseline_k_score fail"));
  EXPECT_THAT(verdicts(compare_campaigns(drawn_baseline(0.87, 0, 2), usual)),
              ElementsAre("baseline_metric pass", "baseline_k_score pass"));
}

TEST(Comparison, UnlikeCampaignsAreInconclusive) {
  Baseline usual = drawn_baseline(0.9, 6, 1);
  usual.extensions.emplace().emplace_back("metric own", "digest");
  for (const char* change :
       {R"({"metric_label": "f1"})", R"({"campaign": "quick"})", R"({"pull_request": true})",
        R"({"inputs": 99})", R"({"test": "student"})", R"({"campaign": "early_stop"})",
        R"({"extensions": {"metric own": "other"}})"}) {
    const Gates gates = compare_campaigns(usual, patched_baseline(usual, change));
    EXPECT_EQ(overall_verdict(gates), GateVerdict::inconclusive) << change;
  }
  Baseline smaller = usual;
  smaller.original.pop_back();
  EXPECT_THAT(compare_campaigns(usual, smaller).at(0).reason, HasSubstr("more instances"));
}

TEST(Comparison, ADamagedBaselineIsRefused) {
  for (const char* change : {R"({"original": [0.9]})", R"({"mutants": {"3": [0.9, 0.8]}})",
                             R"({"test": null})", R"({"kind": "map"})", R"({"model_file": {}})"}) {
    EXPECT_THAT(input_error([&] { patched_baseline(drawn_baseline(0.9, 6, 1), change); }),
                HasSubstr("baseline.json: "))
        << change;
  }
}

TEST(Gates, BoundsFollowTheMetricsDirection) {
  const RunEvidence run = run_with_campaign();
  EXPECT_THAT(judged(run, {.k_score = 0.5, .metric = 0.3}),
              ElementsAre("k_score pass", "metric pass"));
  EXPECT_THAT(judged(run, {.k_score = 0.51}), ElementsAre("k_score fail"));
  EXPECT_THAT(judged(run, {.metric = 0.1}), ElementsAre("metric fail"));
  EXPECT_THAT(judged(run, {.d_score = 0}), ElementsAre("d_score inconclusive"));
}

TEST(Gates, TheStricterOfTwoBoundsHolds) {
  GateSettings settings{.k_score = 0.2, .metric = 0.5};
  settings.tighten({.k_score = 0.6, .metric = 0.7}, true);
  EXPECT_EQ(settings.k_score, 0.6);
  EXPECT_EQ(settings.metric, 0.5);
}

TEST(Gates, AFileIsNotBlamedForWordsThatWeNumbered) {
  mutation::FileScore file = file_with(0.5);
  EXPECT_EQ(file_bound_gate(file, 0.9).verdict, GateVerdict::fail);
  file.guessed_vocabulary = true;
  EXPECT_EQ(file_bound_gate(file, 0.4).verdict, GateVerdict::pass);
  EXPECT_EQ(file_bound_gate(file, 0.9).verdict, GateVerdict::inconclusive);
  EXPECT_EQ(model_file_gate(file, false).verdict, GateVerdict::inconclusive);
}

TEST(Gates, AFileMustBeatAGuessOnRowsThatItHasNotSeen) {
  EXPECT_EQ(model_file_gate(file_with(0.9), false).verdict, GateVerdict::pass);
  EXPECT_EQ(model_file_gate(file_with(0.5), false).verdict, GateVerdict::fail);
  EXPECT_EQ(model_file_gate(file_with(0.5), true).verdict, GateVerdict::pass);
  EXPECT_EQ(model_file_gate(file_with(std::nan("")), true).verdict, GateVerdict::fail);
  mutation::FileScore seen = file_with(0.9);
  seen.saw_test_rows = true;
  EXPECT_EQ(model_file_gate(seen, false).verdict, GateVerdict::inconclusive);
  EXPECT_EQ(file_bound_gate(seen, 0.8).verdict, GateVerdict::inconclusive);
  EXPECT_EQ(file_bound_gate(seen, 0.95).verdict, GateVerdict::fail);
}

TEST(Gates, AFileFailsTheGatesOnTheMetricEvenWithoutACampaign) {
  RunEvidence run = run_without_verdicts();
  run.model_file = file_with(0.7);
  const Baseline baseline = drawn_baseline(0.9, 6, 1);
  EXPECT_THAT(judged(run, {.metric = 0.8}, baseline),
              ElementsAre("model_file pass", "metric fail", "baseline fail"));
  run.model_file->role = mutation::FileRole::start;
  EXPECT_THAT(judged(run, {.metric = 0.8}, baseline),
              ElementsAre("metric inconclusive", "baseline inconclusive"));
}

TEST(Gates, ALeakFailsUnlessTheProjectAllowsIt) {
  RunEvidence run = run_with_campaign();
  run.overlap = Overlap{.inputs = 100, .rows = 90, .is_leak = true};
  EXPECT_THAT(judged(run), ElementsAre("overlap fail"));
  EXPECT_THAT(judged(run, {.overlap = false}), ElementsAre());
}

TEST(Gates, AStepWithoutAResultIsNeverAPass) {
  RunEvidence run = run_without_verdicts();
  EXPECT_THAT(judged(run), ElementsAre("complete inconclusive"));
  add_checks(run, {CheckVerdict::pass});
  EXPECT_THAT(judged(run), ElementsAre("metamorphic pass"));
  EXPECT_THAT(judged(run, {.k_score = 0}), ElementsAre("k_score inconclusive", "metamorphic pass"));
  for (const StepStatus status : {StepStatus::out_of_time, StepStatus::failed}) {
    // The campaign has left a result all the same.
    RunEvidence unfinished = run_with_campaign();
    unfinished.steps.back().status = status;
    EXPECT_THAT(judged(unfinished, {.k_score = 0}),
                ElementsAre("k_score inconclusive", "complete inconclusive"));
  }
}

TEST(Gates, ChecksWithoutAnAnswerAreNoPass) {
  const auto with = [](const std::vector<CheckVerdict>& checks, std::optional<bool> is_asked) {
    RunEvidence run = run_with_campaign();
    add_checks(run, checks);
    return judged(run, {.metamorphic = is_asked});
  };
  const std::vector partly{CheckVerdict::pass, CheckVerdict::inconclusive};
  EXPECT_THAT(with(partly, {}), ElementsAre("metamorphic pass"));
  EXPECT_THAT(with(partly, true), ElementsAre("metamorphic inconclusive"));
  EXPECT_THAT(with({CheckVerdict::inconclusive}, {}), ElementsAre("metamorphic inconclusive"));
  EXPECT_THAT(with({}, {}), ElementsAre());
  EXPECT_THAT(with({}, true), ElementsAre("metamorphic inconclusive"));
  EXPECT_THAT(with({CheckVerdict::fail}, {}), ElementsAre("metamorphic fail"));
  EXPECT_THAT(with({CheckVerdict::fail}, false), ElementsAre());
}

}  // namespace deepassay::gating
