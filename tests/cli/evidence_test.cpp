// A pass of `run` rests on the model file itself, and on a test set that the model has not seen.
#include <algorithm>
#include <cmath>
#include <functional>

#include "core/mapping.hpp"
#include "data/derived_sets.hpp"
#include "formats/npz.hpp"
#include "formats/safetensors.hpp"
#include "support/models.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

void write_project(const Scratch& folder, const std::string& changes) {
  Json project = blob_project(Json::parse(R"({"training": {"epochs": 8},
      "mutation": {"instances": 5, "operators": {"change_label": [95]}}})"));
  project.merge_patch(Json::parse(changes));
  folder.write("deepassay.yaml", project.dump());
}

/// Trains good.json, and makes it the model of a project with these changes.
void write_file_project(const Scratch& folder, const std::string& changes) {
  if (!exists(folder / "good.json")) {
    write_blobs(folder);
    write_project(folder, "{}");
    succeed(folder, {"train", "--save", "good.json", "--seed", "7"});
    folder.write("shipped.safetensors", content_of(folder / "good.safetensors"));
  }
  Json all = Json::parse(changes);
  all["model"] = {{"layers", nullptr}, {"file", "good.json"}, {"weights", "shipped.safetensors"}};
  write_project(folder, all.dump());
}

using Damage = std::function<void(std::vector<float>& values, std::int64_t columns)>;

void ship(const Scratch& folder, const Damage& damage) {
  std::map<std::string, Array> weights = parse_safetensors(map_file(folder / "good.safetensors"));
  for (auto& [name, array] : weights) {
    std::vector<float> values = array.to_floats();
    damage(values, array.shape().back());
    array = Array(array.shape(), values);
  }
  folder.write("shipped.safetensors", to_safetensors(weights));
}

void zero(std::vector<float>& values, std::int64_t /*columns*/) { std::ranges::fill(values, 0); }
void spoil(std::vector<float>& values, std::int64_t /*columns*/) { values[0] = NAN; }

void swap_classes(std::vector<float>& values, std::int64_t columns) {
  for (std::size_t at = 0; columns == 3 && at < values.size(); at += 3)
    std::swap(values[at], values[at + 2]);
}

/// It then never answers the first class, and still beats a guess.
void lose_class(std::vector<float>& values, std::int64_t /*columns*/) {
  if (values.size() == 3) values[0] = -100;
}

Json run(const Scratch& folder, Names words, int status) {
  words.insert(words.begin(), {"run", "--json"});
  const Finished finished = run_program(folder, words);
  EXPECT_EQ(finished.status, status) << finished.err;
  return finished.json();
}

std::string verdict_of(const Json& result, const std::string& name) {
  for (const Json& gate : result.at("gates")) {
    if (gate.at("name") == name) return gate.at("verdict");
  }
  return "absent";
}

}  // namespace

TEST(ModelFile, ItsScoreComesFirstAndNothingIsSaidOfAProgram) {
  const Scratch folder;
  write_file_project(folder, "{}");
  const Finished finished = run_program(folder, {"run"});
  ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_THAT(finished.out, testing::StartsWith("The model file good.json scores accuracy"));
  const Json result = read_json(folder / "deepassay-out/run.json");
  EXPECT_EQ(result["model_file"]["metric"],
            succeed(folder, {"check"})["sets"]["test"]["model_file"]["metric"]);
  for (const char* name : {"report.html", "summary.md", "junit.xml", "run.json"}) {
    const std::string text = content_of(folder / "deepassay-out" / name);
    EXPECT_THAT(text, HasSubstr("The model file good.json scores accuracy")) << name;
    EXPECT_THAT(text, Not(HasSubstr("training program"))) << name;
  }
}

TEST(ModelFile, BrokenWeightsFailWithoutAnyGate) {
  const Scratch folder;
  write_file_project(folder, "{}");
  for (const Damage& damage : std::vector<Damage>{zero, spoil, swap_classes}) {
    ship(folder, damage);
    for (const Names& words : {Names{"--only", "mutate"}, {"--only", "map"}, {"--pull-request"}})
      EXPECT_EQ(verdict_of(run(folder, words, 1), "model_file"), "fail");
  }
}

TEST(ModelFile, TheMetricAndBaselineGatesJudgeIt) {
  const Scratch folder;
  const Names words{"--only", "mutate"};
  write_file_project(folder, "{}");
  run(folder, words, 0);
  Json baseline = read_json(folder / "deepassay-out/baseline.json");
  folder.write("new.json", baseline.dump());
  ASSERT_EQ(baseline.erase("model_file"), 1U);
  folder.write("old.json", baseline.dump());
  for (const std::string name : {"new.json", "old.json"}) {
    write_file_project(folder, R"({"gates": {"metric": 0.8, "baseline": ")" + name + "\"}}");
    folder.write("shipped.safetensors", content_of(folder / "good.safetensors"));
    run(folder, words, 0);
    ship(folder, lose_class);
    const Json result = run(folder, words, 1);
    EXPECT_EQ(verdict_of(result, "model_file"), "pass");
    EXPECT_EQ(verdict_of(result, "metric"), "fail");
    EXPECT_EQ(verdict_of(result, "baseline_metric"), "fail");
    EXPECT_THAT(result["findings"].dump(), HasSubstr("clearly worse than our retraining"));
    EXPECT_EQ(run_program(folder, {"compare", name}).status, 1);
  }
  write_file_project(folder, R"({"gates": {"metric": 0.8},
                                 "pull_request": {"rows": 100, "gates": {"metric": 0.1}}})");
  EXPECT_EQ(verdict_of(run(folder, {"--pull-request"}, 1), "metric"), "fail");
}

TEST(ModelFile, IsNotJudgedAsAStartOrForItsLayersAlone) {
  const Scratch folder;
  for (const char* changes : {R"({"training": {"start": "file"}, "gates": {"metric": 0.7}})",
                              R"({"gates": {"model_file": false, "metric": 0.7}})"}) {
    write_file_project(folder, changes);
    ship(folder, swap_classes);
    EXPECT_EQ(verdict_of(run(folder, {"--only", "mutate"}, 0), "model_file"), "absent");
  }
}

TEST(ModelFile, HasNoTestScoreOnASplitOfItsTrainingData) {
  const Scratch folder;
  write_file_project(folder, R"({"data": {"test": {"split": 0.3}}, "gates": {"metric": 0.5}})");
  const Json result = run(folder, {"--only", "localize,mutate"}, 3);
  EXPECT_EQ(verdict_of(result, "model_file"), "inconclusive");
  EXPECT_EQ(verdict_of(result, "metric"), "inconclusive");
  EXPECT_TRUE(result["results"].contains("mutation"));
  EXPECT_FALSE(read_json(folder / "deepassay-out/baseline.json").contains("model_file"));
  EXPECT_THAT(run_program(folder, {"check"}).out, HasSubstr("a training score"));
  EXPECT_THAT(run_program(folder, {"localize"}).out, HasSubstr("was trained on these test rows"));
  EXPECT_THAT(run_program(folder, {"repair"}).err, HasSubstr("'data: test'"));
  EXPECT_THAT(run_program(folder, {"evaluate", "good.json"}).err, HasSubstr("'unseen: true'"));
  write_file_project(folder, R"({"data": {"test": {"split": 0.3, "unseen": true}}})");
  run(folder, {"--only", "localize"}, 0);
  succeed(folder, {"evaluate", "good.json"});
}

TEST(ModelFile, ACampaignStopsIfRetrainingDoesNotGiveIt) {
  const Scratch folder;
  write_file_project(folder, R"({"training": {"learning_rate": 0.002}})");
  const Finished finished = run_program(folder, {"mutate"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("retraining does not give the model in the file"));
  EXPECT_THAT(finished.err, HasSubstr("'learning_rate' (now 0.002"));
  EXPECT_THAT(succeed(folder, {"mutate", "--allow-weak-original"})["warnings"].dump(),
              HasSubstr("retraining does not give"));
  // A sample of the rows is no reason to stop.
  write_file_project(folder, R"({"training": {"epochs": 4}, "pull_request": {"rows": 50}})");
  run(folder, {"--pull-request"}, 0);
  for (int seed = 0; seed < 3; ++seed) {
    write_file_project(folder, "{}");
    succeed(folder, {"mutate", "--seed", std::to_string(seed)});
  }
}

TEST(Leak, FailsTheRunAndIsNamedInEveryReport) {
  const Scratch folder;
  write_blobs(folder);
  const std::string leak = R"("data": {"test": {"path": "train.npz", "take": 80}})";
  write_project(folder, "{" + leak + R"(, "pull_request": {"rows": 20}})");
  EXPECT_EQ(verdict_of(run(folder, {"--pull-request"}, 1), "overlap"), "fail");
  for (const char* name : {"report.html", "summary.md", "junit.xml"})
    EXPECT_THAT(content_of(folder / "deepassay-out" / name),
                HasSubstr("80 of the 80 test rows are also training rows"));
  write_project(folder, "{" + leak + R"(, "gates": {"overlap": false}})");
  EXPECT_THAT(run(folder, {"--only", "mutate"}, 0)["findings"].dump(), HasSubstr("80 of the 80"));
}

TEST(Leak, IsNotMadeByUsingAStrengthenedSplitAsTheResultSays) {
  const Scratch folder;
  write_blobs(folder);
  // The split takes one easy input of each class, which no mutant gets wrong.
  const std::map<std::string, Array> blobs = read_arrays(folder / "train.npz");
  const Array easy({3, 4}, std::vector<float>{9, -9, -9, 0, -9, 9, -9, 0, -9, -9, 9, 0});
  folder.write(
      "all.npz",
      to_npz({{"x", joined(blobs.at("x"), easy)},
              {"y", joined(blobs.at("y"), Array({3}, std::vector<std::uint8_t>{0, 1, 2}))}}));
  write_project(folder,
                R"({"data": {"train": "all.npz", "test": {"split": 0.015, "method": "last"}},
      "mutation": {"instances": 8, "weak_set": "none", "operators": {"change_label": [45]}}})");
  const Json result = succeed(folder, {"strengthen", "--pool", "test.npz"});
  ASSERT_FALSE(result["set_file"].is_null());
  Json project = read_json(folder / "deepassay.yaml");
  const Json split = project["data"]["test"];
  project["data"][result["keep_split_as"]["new"].get<std::string>()] = split;
  project["data"]["test"] = result["set_file"];
  folder.write("deepassay.yaml", project.dump());
  EXPECT_EQ(succeed(folder, {"check"})["sets"]["test"]["overlap"]["rows"], 0);
  EXPECT_EQ(succeed(folder, {"mutate"})["instances_trained"], 0);

  write_project(folder, R"({"strengthen": {"pool": {"split": 0.2}}})");
  EXPECT_THAT(run_program(folder, {"strengthen"}).err, HasSubstr("would train on these rows"));
}

TEST(Evidence, ARunThatJudgesNothingIsNoPass) {
  const Scratch folder;
  write_blobs(folder);
  write_project(folder, "{}");
  const Json result = run(folder, {"--only", "localize,repair"}, 3);
  EXPECT_EQ(verdict_of(result, "complete"), "inconclusive");
  // Nothing vets the labels of the inputs that it synthesises.
  EXPECT_GT(result["results"]["localization"]["saved_failures"], 0);
  EXPECT_FALSE(result["results"].contains("repair"));
}

TEST(Evidence, IdenticalInstancesOnBothSidesGiveNoVerdict) {
  const Scratch folder;
  // From fixed weights and in a fixed order, only the operator on data draws anything.
  const std::string fixed = R"("model": {"layers": [{"dense": {"units": 3, "activation": "softmax",
      "kernel_initializer": "zeros"}}]}, "training": {"shuffle": false, "epochs": 30})";
  const auto campaign = [&](const std::string& section) {
    write_project(folder, "{" + fixed + R"(, "metric": "loss", "mutation": )" + section + "}");
    return run_program(folder, {"mutate", "--json"});
  };
  write_blobs(folder);
  const Json both = campaign(R"({"operators": {"change_epochs": [1]}})").json();
  EXPECT_EQ(both["mutants"][0]["sets"]["test"]["killed"], true);
  EXPECT_EQ(both["mutants"][1]["status"], "inconclusive");
  EXPECT_EQ(both["sets"]["test"]["judged"], 1);
  EXPECT_GT(both["sets"]["test"]["least_difference"], 0);
  const std::string alone = R"("operators": {"change_label": null, "change_epochs": [1]})";
  const Finished none = campaign("{" + alone + "}");
  EXPECT_EQ(none.status, 3);
  EXPECT_THAT(none.err, HasSubstr("'deterministic: true'"));
  EXPECT_EQ(campaign("{" + alone + R"(, "deterministic": true})").json()["sets"]["test"]["killed"],
            1);
  campaign("{" + alone + "}");
  EXPECT_EQ(succeed(folder, {"mutate", "--compat", "pmt"})["sets"]["test"]["killed"], 1);
}

TEST(Evidence, DamagedDataGiveNoTrainingHint) {
  const Scratch folder;
  write_blobs(folder);
  write_project(folder, R"({"mutation": {"operators": {"change_epochs": [1]}}})");
  Json result = succeed(folder, {"mutate"});
  for (Json& mutant : result["mutants"])
    mutant["sets"]["test"].update({{"killed", false}, {"better", true}});
  folder.write("better.json", result.dump());
  const std::string text = run_program(folder, {"report", "better.json", "--out", "again"}).out;
  EXPECT_THAT(text, HasSubstr("Training hints (1):\n  - The model is better when training"));
  EXPECT_THAT(text, HasSubstr("does not notice when 95% of the labels"));
}

TEST(Evidence, NoFileOfARunHoldsAValueOfTheEnvironment) {
  const Scratch folder;
  write_blobs(folder);
  folder.write("fail.sh", "exit 1\n");
  folder.write("deepassay.yaml",
               "program: {command: [/bin/sh, fail.sh], environment: {KEY: made-up-key}}\n"
               "data: {train: train.npz, test: train.npz}\n"
               "mutation: {instances: 2, operators: [change_label]}\n");
  // A command's sets are searched for a leak too.
  EXPECT_EQ(verdict_of(run(folder, {"--only", "mutate"}, 1), "overlap"), "fail");
  EXPECT_THAT(content_of(folder / "deepassay-out/report.html"), HasSubstr("KEY: (hidden)"));
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder / "deepassay-out")) {
    if (!entry.is_regular_file()) continue;
    EXPECT_THAT(content_of(entry.path()), Not(HasSubstr("made-up-key"))) << entry.path();
  }
}

}  // namespace deepassay
