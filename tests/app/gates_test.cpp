#include "app/gates/gates.hpp"

#include "core/random.hpp"
#include "app/gates/comparison.hpp"
#include "app/gates/file_gates.hpp"
#include "support/files.hpp"

namespace deepassay::gating {
namespace {

/// Of 20 mutants that cost from 0 to `harm` standard deviations of accuracy.
Json baseline(double accuracy, double harm, std::uint64_t seed) {
  constexpr double deviation = 0.01;
  Random random{Stream(seed)};
  const auto draw = [&](double mean) {
    std::vector<double> values(10);
    std::ranges::generate(values, [&] { return mean + (deviation * random.normal()); });
    return values;
  };
  Json json = Json::parse(R"({"kind": "baseline", "metric_label": "accuracy", "inputs": 100,
    "lower_is_better": false, "campaign": "retraining", "pull_request": false, "test": "glm",
    "two_sided": false, "least_difference": 0})");
  json["original"] = draw(accuracy);
  for (int i = 0; i < 20; ++i)
    json["mutants"][std::to_string(i)] = draw(accuracy - (harm * deviation * i / 19));
  return baseline_of(json);
}

Names verdicts(const Json& gates) {
  Names all;
  for (const Json& gate : gates) all.push_back(gate.at("verdict"));
  return all;
}

Json run_with(const char* mutate_status) {
  Json run = Json::parse(R"({
    "steps": [{"name": "mutate", "reason": "Why."},
              {"name": "metamorphic", "status": "done"}],
    "results": {"metamorphic": {"counts": {"pass": 1, "fail": 0, "inconclusive": 0}}, "mutation": {
      "subject": {"metric_label": "loss", "lower_is_better": true},
      "sets": {"test": {"k_score": 0.5, "d_score_corrected": null, "original": {"mean": 0.2}}}}}})");
  run["steps"][0]["status"] = mutate_status;
  return run;
}

}  // namespace

TEST(Comparison, OtherSeedsSeldomFailAGate) {
  int failed = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Json gates = compare_campaigns(baseline(0.9, 3, seed), baseline(0.9, 3, seed + 100));
    failed += overall_verdict(gates) == "pass" ? 0 : 1;
  }
  EXPECT_LE(failed, 8);
}

TEST(Comparison, OnlyADropFails) {
  const Json usual = baseline(0.9, 6, 1);
  EXPECT_THAT(verdicts(compare_campaigns(usual, baseline(0.87, 6, 2))),
              ElementsAre("fail", "pass"));
  EXPECT_THAT(verdicts(compare_campaigns(usual, baseline(0.9, 0, 2))), ElementsAre("pass", "fail"));
  EXPECT_THAT(verdicts(compare_campaigns(baseline(0.87, 0, 2), usual)),
              ElementsAre("pass", "pass"));
}

TEST(Comparison, UnlikeCampaignsAreInconclusive) {
  const Json usual = baseline(0.9, 6, 1);
  for (const char* change :
       {R"({"metric_label": "f1"})", R"({"campaign": "quick"})", R"({"pull_request": true})",
        R"({"inputs": 99})", R"({"test": "student"})", R"({"campaign": "early_stop"})"}) {
    Json other = usual;
    other.merge_patch(Json::parse(change));
    EXPECT_EQ(overall_verdict(compare_campaigns(usual, other)), "inconclusive") << change;
  }
}

TEST(Comparison, ADamagedBaselineIsRefused) {
  for (const char* change : {R"({"original": [0.9]})", R"({"mutants": {"3": [0.9, 0.8]}})",
                             R"({"test": null})", R"({"kind": "map"})"}) {
    Json damaged = baseline(0.9, 6, 1);
    damaged.merge_patch(Json::parse(change));
    EXPECT_NE(input_error([&] { baseline_of(damaged); }), "no error") << change;
  }
}

TEST(Gates, BoundsFollowTheMetricsDirection) {
  const auto judge = [](const Gates& gates) {
    return overall_verdict(judge_gates(gates, run_with("done"), {}));
  };
  EXPECT_EQ(judge({.k_score = 0.5, .metric = 0.3}), "pass");
  EXPECT_EQ(judge({.k_score = 0.51}), "fail");
  EXPECT_EQ(judge({.metric = 0.1}), "fail");
  EXPECT_EQ(judge({.d_score = 0}), "inconclusive");
}

TEST(Gates, AFileIsNotBlamedForWordsThatWeNumbered) {
  Json file = Json::parse(R"({"metric": 0.5, "metric_label": "accuracy", "lower_is_better": false,
                              "saw_test_rows": false, "guessed_vocabulary": true})");
  EXPECT_EQ(file_bound_gate(file, 0.4)["verdict"], "pass");
  EXPECT_EQ(file_bound_gate(file, 0.9)["verdict"], "inconclusive");
  file["guessed_vocabulary"] = false;
  EXPECT_EQ(file_bound_gate(file, 0.9)["verdict"], "fail");
}

TEST(Gates, AStepWithoutAResultIsNeverAPass) {
  EXPECT_EQ(overall_verdict(judge_gates({}, run_with("skipped"), {})), "pass");
  EXPECT_EQ(overall_verdict(judge_gates({.k_score = 0}, run_with("skipped"), {})), "inconclusive");
  for (const char* status : {"out_of_time", "failed"})
    EXPECT_EQ(overall_verdict(judge_gates({}, run_with(status), {})), "inconclusive");
}

TEST(Gates, ChecksWithoutAnAnswerAreNoPass) {
  Json run = run_with("done");
  Json& counts = run["results"]["metamorphic"]["counts"];
  counts["inconclusive"] = 1;
  EXPECT_EQ(overall_verdict(judge_gates({}, run, {})), "pass");
  EXPECT_EQ(overall_verdict(judge_gates({.metamorphic = true}, run, {})), "inconclusive");
  counts["pass"] = 0;
  EXPECT_EQ(overall_verdict(judge_gates({}, run, {})), "inconclusive");
  counts["inconclusive"] = 0;
  EXPECT_THAT(verdicts(judge_gates({}, run, {})), ElementsAre());
  EXPECT_EQ(overall_verdict(judge_gates({.metamorphic = true}, run, {})), "inconclusive");
}

}  // namespace deepassay::gating
