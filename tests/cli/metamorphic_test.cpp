#include "support/generation.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

using testing::IsEmpty;

struct Checked {
  Json result;

  Json operator[](const std::string& name) const {
    for (const Json& check : result["checks"]) {
      if (check["name"] == name) return check;
    }
    return {};
  }
  Names with(const std::string& verdict) const {
    Names names;
    for (const Json& check : result["checks"]) {
      if (check["verdict"] == verdict) names.push_back(check["name"]);
    }
    return names;
  }
  std::string reason(const std::string& name) const { return (*this)[name]["reason"]; }
};

Checked check(const Scratch& folder, Json project, const char* changes, Names flags = {}) {
  project.merge_patch(Json::parse(changes));
  folder.write("deepassay.yaml", project.dump(1));
  flags.insert(flags.begin(), {"metamorphic", "--json"});
  const Finished run = run_program(folder, flags);
  EXPECT_EQ(run.status, run.json().at("counts")["fail"] == 0 ? 0 : 1) << run.err;
  return {run.json()};
}

Checked check_blobs(const char* changes, const Json& more = Json::object()) {
  const Scratch folder;
  write_blobs(folder);
  return check(folder, blob_project(more), changes);
}

}  // namespace

TEST(Metamorphic, ACleanProjectPassesAndIsStored) {
  const Scratch folder;
  write_blobs(folder);
  const char* declared = R"({"training": {"optimizer": {"name": "adam", "weight_decay": 0.01}},
    "metamorphic": {"intent": {"l2_penalty": 0.01, "learning_rate": "constant", "architecture": {"parameters": 67, "layers": {"dense": 2}}}}})";
  const Checked first = check(folder, blob_project(), declared, {"--jobs", "2"});
  EXPECT_THAT(first.with("pass"),
              ElementsAre("determinism", "training_data", "test_data", "penalty", "learning_rate",
                          "gradients", "architecture", "learns", "repeatable", "batch_mates"));
  EXPECT_THAT(first.with("fail"), IsEmpty());
  const Checked again = check(folder, blob_project(), declared);
  EXPECT_EQ(again.result["instances_trained"], 0);
  EXPECT_EQ(again.result["checks"], first.result["checks"]);
  EXPECT_EQ(
      check(folder, blob_project(), declared, {"--store", "other", "--jobs", "1"}).result["checks"],
      first.result["checks"]);
  EXPECT_THAT(run_program(folder, {"report"}).out, HasSubstr("10 of 10 checks passed"));
}

TEST(Metamorphic, DeparturesFromTheIntentFail) {
  const Checked found = check_blobs(
      R"({"metamorphic": {"intent": {"l2_penalty": true, "standardizes_each_input": true,
    "learning_rate": {"0": 0.05, "2": 0.005}, "architecture": {"parameters": 68}}}})");
  EXPECT_THAT(found.with("fail"),
              ElementsAre("penalty", "learning_rate", "architecture", "normalize", "scale"));
  EXPECT_EQ(found.reason("learning_rate"), "After 2.5 epochs the rate is 0.05, not 0.005.");
  EXPECT_EQ(found.reason("architecture"), "It has 67 parameters, not 68.");
}

TEST(Metamorphic, AModelThatDoesNotLearnFails) {
  const char* slow = R"({"training": {"learning_rate": 1e-9}})";
  EXPECT_THAT(check_blobs(slow, regression_changes()).with("fail"), ElementsAre("learns"));
  EXPECT_THAT(check_blobs("{}", regression_changes()).with("fail"), IsEmpty());
}

TEST(Metamorphic, AValidationSplitIsNoFaultButStoppingByTheTestSetIs) {
  EXPECT_THAT(check_blobs(R"({"training": {"validation_split": 0.5, "epochs": 8}})").with("fail"),
              IsEmpty());
  EXPECT_THAT(
      check_blobs(
          R"({"training": {"validation_data": "test", "epochs": 8, "early_stopping": {"monitor": "val_loss", "patience": 1}}})")
          .with("fail"),
      ElementsAre("test_data"));
}

TEST(Metamorphic, TheFullRunRetrainsWhatTheDryRunCounted) {
  const Scratch folder;
  Json project = write_tinted_images(folder);
  project.merge_patch(Json::parse(
      R"({"preprocess": [{"standardize": "image"}, {"resize": [8, 8]}],
    "training": {"epochs": 3, "learning_rate": 0.03},
    "metamorphic": {"intent": {"standardizes_each_input": true}}})"));
  folder.write("deepassay.yaml", project.dump());
  const Json estimate = succeed(folder, {"metamorphic", "--full", "--dry-run"})["estimate"];
  const Checked found = check(folder, project, "{}", {"--full"});
  EXPECT_THAT(found.with("fail"), IsEmpty());
  EXPECT_THAT(found.with("pass"),
              testing::IsSupersetOf({"normalize", "scale", "channel_order", "orientation"}));
  EXPECT_EQ(found["channel_order"]["runs"].size(), 18);
  EXPECT_EQ(found["orientation"]["runs"].size(), 24);
  EXPECT_EQ(found.result["instances_trained"],
            estimate["trainings"].get<double>() + estimate["short_runs"].get<double>());

  const Json judged = succeed(folder, {"metamorphic", "--curves",
                                       "deepassay-out/metamorphic_curves.csv", "--out", "other"});
  EXPECT_EQ(judged["checks"][0]["sigma_max"], found["channel_order"]["sigma_max"]);
  EXPECT_EQ(judged["checks"][0]["own_seeds"], found["channel_order"]["own_seeds"]);
  EXPECT_THAT(run_program(folder, {"metamorphic", "--full", "--trusted",
                                   "deepassay-out/metamorphic_curves.csv"})
                  .err,
              HasSubstr("would be lost"));
}

TEST(Metamorphic, ConstantsForEachChannelRuleOutTheChannelOrder) {
  const Scratch folder;
  const Checked found = check(folder, write_tinted_images(folder),
                              R"({"preprocess": [{"color": "gray"}, {"divide": 255}]})",
                              {"--full", "--check", "channel_order"});
  EXPECT_THAT(found.with("not_applicable"), ElementsAre("channel_order"));
  EXPECT_THAT(found.reason("channel_order"), HasSubstr("prepares the variant"));
}

TEST(Metamorphic, AChoiceOfChecksOverridesTheFileAndMustApply) {
  const Scratch folder;
  const Checked found = check(folder, write_tinted_images(folder),
                              R"({"metamorphic": {"skip": "learns"}})", {"--check", "learns"});
  EXPECT_EQ(found.result["checks"].size(), 1);
  const auto refused = run_program(folder, {"metamorphic", "--check", "orientation"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("add --full"));
}

TEST(Metamorphic, ARelationReturnsItsViolations) {
  const Scratch folder;
  const Json project = write_tinted_images(folder);
  check(folder, project, "{}");
  const Checked found = check(
      folder, project,
      R"({"metamorphic": {"relations": {"same": {"change": ["flip_vertical", "flip_vertical"]},
    "black": {"change": {"brightness": -1}}, "lenient": {"change": {"brightness": -1}, "tolerate": 0.9}}}})");
  EXPECT_EQ(found.result["instances_trained"], 1);
  EXPECT_EQ(found["same"]["violations"], 0);
  EXPECT_EQ(found["black"]["verdict"], "fail");
  EXPECT_EQ(found["lenient"]["verdict"], "pass");
  EXPECT_EQ(found["black"]["violations"],
            files_ending(folder / "deepassay-out/metamorphic/black", ".png").size());
  const std::string page = content_of(folder / "deepassay-out/metamorphic.html");
  EXPECT_THAT(page, HasSubstr("&lt;b&gt;red"));
  EXPECT_THAT(page, Not(HasSubstr("<b>red")));
}

TEST(Metamorphic, BadSettingsNameTheirPlace) {
  const Scratch folder;
  write_blobs(folder);
  const auto error = [&](const char* section) {
    folder.write("deepassay.yaml", blob_project({{"metamorphic", Json::parse(section)}}).dump(1));
    const Finished run = run_program(folder, {"metamorphic"});
    EXPECT_EQ(run.status, 2);
    return run.err;
  };
  EXPECT_THAT(error(R"({"skip": "lerns"})"), HasSubstr("'learns'"));
  EXPECT_THAT(error(R"({"files": {"train": "train.npz"}})"), HasSubstr("it is for scripts"));
  EXPECT_THAT(error(R"({"relations": {"a": {"change": "flip_vertical"}}})"),
              HasSubstr("needs images"));
  EXPECT_THAT(error(R"({"relations": {"../a": {"change": {"noise": 0.1}}}})"),
              HasSubstr("as you would a file"));
  EXPECT_THAT(error(R"({"intent": {"learning_rate": {"3": 0.1}}})"), HasSubstr("from epoch 0"));
}

}  // namespace deepassay
