// mutate's d-scores, posteriors, early stopping and post-training mutants.
#include "formats/npz.hpp"
#include "support/models.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

Json with_operators(const char* operators, Json changes = Json::object()) {
  changes["mutation"] = {{"instances", 10}, {"operators", Json::parse(operators)}};
  return changes;
}

Json on_test(const Json& result, std::size_t mutant) {
  return result["mutants"][mutant]["sets"]["test"];
}

}  // namespace

TEST(Criteria, TheCorrectedScoreTellsFaultsFromChanceInBothTasks) {
  for (const Json& task : {Json::object(), regression_changes()}) {
    const Scratch folder;
    // With these conventions, deleting no row is trained: three originals pose as mutants.
    load_blobs(folder, with_operators(R"({"TRD": [0.01, 0.02, 0.03], "HLR": [0.0001]})", task));
    const Json result = succeed(folder, {"mutate", "--compat", "dissertation"});
    EXPECT_GT(result["operators"][0]["sets"]["train"]["d_score"], 0.25);
    EXPECT_EQ(result["operators"][0]["sets"]["train"]["d_score_corrected"], 0.25);
    EXPECT_EQ(result["sets"]["test"]["d_score_corrected"], 0.4);
    EXPECT_GT(on_test(result, 3)["d_bits_corrected"], 30);
    EXPECT_EQ(on_test(result, 3)["d_vector"].get<std::string>().size(), 26U);
    EXPECT_EQ(result["control"]["sets"]["test"]["d_bits_corrected"], 0);
    EXPECT_EQ(result["sets"]["test"]["telling_inputs"][0]["distinct"], 2);
    EXPECT_GT(result["mutants"][3]["triviality"], 0.4);
    EXPECT_LT(result["control"]["triviality"], 0.1);
    EXPECT_EQ(result["redundancy"]["tolerance"].is_null(), task.empty());
    EXPECT_THAT(content_of(folder / "deepassay-out/report.html"),
                HasSubstr("aria-label=\"d-vectors\""));
  }
}

TEST(Criteria, PosteriorsTopUpThePoolsAndChangeNoVerdict) {
  const Scratch folder;
  load_blobs(folder, with_operators(R"({"TCL": [1, 95]})"));
  const Json plain = succeed(folder, {"mutate"});
  const Json result = succeed(folder, {"mutate", "--posterior", "--pool", "30"});
  EXPECT_EQ(result["instances_trained"], 4 * 20);
  EXPECT_THAT(result["warnings"][0].get<std::string>(), HasSubstr("too small to trust"));
  EXPECT_EQ(on_test(result, 0)["p"], on_test(plain, 0)["p"]);
  EXPECT_EQ(on_test(result, 0)["d_vector"], on_test(plain, 0)["d_vector"]);
  EXPECT_EQ(result["sets"]["weak"]["original"]["values"],
            plain["sets"]["weak"]["original"]["values"]);
  EXPECT_LT(on_test(result, 0)["posterior"]["mean"], 0.3);
  EXPECT_EQ(on_test(result, 1)["posterior"]["verdict"], "likely_killed");
  EXPECT_EQ(result["sets"]["test"]["posterior"]["interval"][0], 0.5);
  EXPECT_NEAR(result["sets"]["test"]["posterior"]["mean"].get<double>(),
              (1 + on_test(result, 0)["posterior"]["mean"].get<double>()) / 2, 0.01);
}

TEST(Criteria, EarlyStoppingPredictsFromTheSameInstances) {
  const Scratch folder;
  load_blobs(folder, with_operators(R"({"TCL": [1, 95], "HLR": [1e30]})"));
  const Json early = succeed(folder, {"mutate", "--early-stop"});
  EXPECT_EQ(on_test(early, 1)["killed"], true);
  EXPECT_EQ(on_test(early, 1)["predicted"], true);
  EXPECT_EQ(on_test(early, 1)["instances"], 3);
  EXPECT_EQ(early["mutants"][2]["status"], "diverged");
  EXPECT_EQ(on_test(early, 2)["instances"], 3);
  for (const Json& nothing :
       {on_test(early, 1)["p"], early["sets"]["test"]["d_score"], early["sets"]["train"]["k_score"],
        early["mutants"][1]["sets"]["train"]["killed"]}) {
    EXPECT_TRUE(nothing.is_null());
  }
  EXPECT_THAT(run_program(folder, {"report"}).out, HasSubstr("predicted k-score"));
  const Json full = succeed(folder, {"mutate"});
  EXPECT_EQ(full["instances_reused"], early["instances_trained"]);
  EXPECT_EQ(full["sets"]["test"]["k_score"], early["sets"]["test"]["k_score"]);
  EXPECT_EQ(full["mutants"][2]["sets"]["test"]["d_bits"], 100);
  const Json searched =
      succeed(folder, {"mutate", "--early-stop", "--operator", "HNE", "--search", "binary"});
  EXPECT_FALSE(searched["mutants"].empty());
}

TEST(Criteria, SettingsThatDoNotCombineAreRefused) {
  const Scratch folder;
  load_blobs(folder);
  for (const auto& [flags, cause] : std::vector<std::pair<Names, std::string>>{
           {{"mutate", "--early-stop", "--posterior"}, "do not combine"},
           {{"mutate", "--early-stop", "--test", "wilcoxon"}, "predicts only"},
           {{"mutate", "--pool", "3"}, "cannot supply"},
           {{"mutate", "--quick", "--operator", "TCL"}, "change_label needs retraining"},
           {{"mutate", "--test", "paired"}, "for post-training operators"}}) {
    const Finished run = run_program(folder, flags);
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
  EXPECT_FALSE(exists(folder / ".deepassay"));
}

TEST(PostTraining, QuickNeedsOnlyAModelAndATestSet) {
  const Scratch folder;
  load_blobs(folder);
  succeed(folder, {"train", "--save", "model.json"});
  const Json from_instance = succeed(folder, {"mutate", "--quick", "--instances", "10"});
  std::filesystem::remove(folder / "train.npz");
  succeed(folder, {"init", "model.json", "--test", "test.npz", "--force"});
  EXPECT_EQ(succeed(folder, {"check"})["commands"]["train"]["available"], false);
  EXPECT_THAT(run_program(folder, {"mutate"}).err, HasSubstr("'train' is missing"));

  const Json result = succeed(folder, {"mutate", "--quick", "--instances", "10"});
  EXPECT_EQ(result["instances_trained"], 0);
  EXPECT_FALSE(result["sets"].contains("train"));
  EXPECT_GT(result["sets"]["test"]["killed"], 3);
  const double accuracy = result["sets"]["test"]["original"]["mean"];
  EXPECT_NEAR(result["sets"]["test"]["least_difference"].get<double>(),
              std::sqrt(accuracy * (1 - accuracy) / 100) / 2, 0.003);
  EXPECT_GT(result["sets"]["test"]["broken_inputs"], 0.01);
  EXPECT_EQ(result["mutants"], from_instance["mutants"]);
  EXPECT_THAT(run_program(folder, {"report"}).out, HasSubstr("less realistic"));

  folder.write("scaled.yaml",
               "{model: model.json, data: {test: test.npz}, preprocess: [standardize]}");
  EXPECT_THAT(run_program(folder, {"mutate", "--quick", "-p", "scaled.yaml"}).err,
              HasSubstr("come from the training set"));
}

TEST(PostTraining, MutantsComeFromEachOriginalWhateverIsKept) {
  const Scratch folder;
  load_blobs(folder, with_operators(R"({"neurons_freezing": [1], "weights_fuzzing": [0.000001]})"));
  const Json result = succeed(folder, {"mutate"});
  EXPECT_EQ(result["instances_trained"], 20);
  EXPECT_EQ(on_test(result, 0)["values"], result["sets"]["test"]["original"]["values"]);
  EXPECT_EQ(on_test(result, 0)["broken_inputs"], 0);
  // Without its hidden layer, a model gives one class for everything.
  EXPECT_DOUBLE_EQ(on_test(result, 1)["broken_classes"].get<double>(), 2.0 / 3);
  EXPECT_EQ(succeed(folder, {"mutate", "--store", "other", "--keep-weights", "none"})["mutants"],
            result["mutants"]);
}

TEST(PostTraining, EveryOperatorRunsOnARecurrentModel) {
  const Scratch folder;
  Json changes = regression_changes();
  changes["model"]["layers"] = Json::parse(R"([
      {"lstm": {"units": 4, "return_sequences": true, "bidirectional": "sum"}}, {"gru": 5},
      {"dense": {"units": 5, "activation": "elu"}}, {"dense": 1}])");
  for (const char* set : {"train", "test"}) changes["data"][set]["x"] = "image";
  changes["training"]["epochs"] = 20;
  load_blobs(folder, changes);
  const Json result = succeed(folder, {"mutate", "--quick", "--grid", "full", "--instances", "2"});
  EXPECT_EQ(result["operators"].size(), 21U);
  for (const Json& entry : result["operators"]) {
    const auto changes_output = [&](const Json& mutant) {
      return mutant["operator"] == entry["name"] && mutant["status"] == "judged" &&
             mutant["sets"]["test"]["mean"] != result["sets"]["test"]["original"]["mean"];
    };
    EXPECT_TRUE(std::ranges::any_of(result["mutants"], changes_output)) << entry["name"];
    if (entry["code"] != "SPR") continue;
    EXPECT_EQ(entry["sets"]["test"]["killed"], 0) << "rounding a state is steady, but tiny";
  }
}

}  // namespace deepassay
