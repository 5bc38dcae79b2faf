// strengthen, reduce and repair.
#include "formats/npz.hpp"
#include "formats/safetensors.hpp"
#include "support/generation.hpp"
#include "support/models.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

/// The blobs, with a test set of one easy input for each class. The usual one is the set `pool`.
Json write_easy_tests(const Scratch& folder) {
  write_blobs(folder);
  folder.write(
      "easy.npz",
      to_npz({{"x", Array({3, 4}, std::vector<float>{9, -9, -9, 0, -9, 9, -9, 0, -9, -9, 9, 0})},
              {"y", Array({3}, std::vector<std::uint8_t>{0, 1, 2})}}));
  Json project = blob_project(Json::parse(R"({
    "data": {"test": "easy.npz", "pool": "test.npz"},
    "training": {"epochs": 10},
    "mutation": {"instances": 12, "weak_set": "none",
                 "operators": {"change_label": [45], "change_learning_rate": [0.004]}}})"));
  folder.write("deepassay.yaml", project.dump());
  return project;
}

Json scores_with(const Scratch& folder, Json project, const Json& test, const char* command) {
  project["data"]["test"] = test;
  folder.write("scored.yaml", project.dump());
  return succeed(folder, {command, "-p", "scored.yaml"});
}

/// Of class 2, where the last column is far larger than in any training input. Each seed has two.
void write_far_failures(const Scratch& folder) {
  const std::vector<float> seeds = read_arrays(folder / "test.npz").at("x").to_floats();
  std::vector<float> x;
  std::vector<float> seed_x;
  for (std::size_t i = 0; i < 2 * 160UL; ++i) {
    seed_x.push_back(seeds[i % 160]);
    x.push_back(seed_x.back() + (i % 4 == 3 ? 8 + (static_cast<float>(i) / 160) : 0));
  }
  folder.write("far.npz", to_npz({{"x", Array({80, 4}, x)},
                                  {"seed_x", Array({80, 4}, seed_x)},
                                  {"y", Array({80}, std::vector<std::uint8_t>(80, 2))}}));
}

}  // namespace

TEST(Strengthen, APoolsInputsKillTheSurvivorsInTheNextCampaignToo) {
  const Scratch folder;
  const Json project = write_easy_tests(folder);
  const Json result = succeed(folder, {"strengthen", "--pool", "pool"});
  ASSERT_GT(result["targets"], 0);
  EXPECT_EQ(result["targets_killed"], result["targets"]);
  EXPECT_EQ(result["control"]["after"]["killed"], false);
  EXPECT_LT(result["added"].size(), 60U);
  EXPECT_EQ(scores_with(folder, project, result["set_file"], "mutate")["sets"]["test"]["killed"],
            result["after"]["killed"]);
  const Array pool = read_arrays(folder / "test.npz").at("x");
  const Array added = read_arrays(result["added_file"].get<std::string>()).at("x");
  EXPECT_EQ(added.select(std::vector<std::size_t>{0}).bytes(),
            pool.select(std::vector<std::size_t>{result["added"][0]["source_row"]}).bytes());

  const Json from_file = succeed(folder, {"strengthen", "--pool", "test.npz", "--jobs", "1"});
  EXPECT_EQ(from_file["added"], result["added"]);
  EXPECT_EQ(from_file["instances_trained"], 0);
}

TEST(Strengthen, WarnsOfAPoolOnAnotherScale) {
  const Scratch folder;
  write_easy_tests(folder);
  std::map<std::string, Array> pool = read_arrays(folder / "test.npz");
  std::vector<float> x = pool.at("x").to_floats();
  for (float& value : x) value *= 255;
  folder.write("raw.npz", to_npz({{"x", Array({100, 4}, x)}, {"y", pool.at("y")}}));
  EXPECT_THAT(succeed(folder, {"strengthen", "--pool", "raw.npz"})["warnings"].dump(),
              HasSubstr("scaled alike"));
}

TEST(Strengthen, MakesImagesThatTheOriginalsGetRight) {
  const Scratch folder;
  Json project = write_rings(folder);
  project["mutation"] = Json::parse(R"({"instances": 8, "weak_set": {"share": 0.1},
                                        "operators": {"change_label": [25, 35]}})");
  project["training"]["epochs"] = 40;
  folder.write("deepassay.yaml", project.dump());
  Names words = {"strengthen", "--set", "weak", "--seeds", "test", "--evaluations", "800"};
  // The loss notices these faults, so by default they call for no new inputs.
  EXPECT_EQ(succeed(folder, words)["targets"], 0);
  words.emplace_back("--all-survivors");
  const Json result = succeed(folder, words);
  ASSERT_GT(result["targets"], 0);
  EXPECT_GT(result["targets_killed"], result["targets_killed_before"]);
  project.erase("mutation");
  EXPECT_GT(scores_with(folder, project, result["added_file"],
                        "train")["instances"][0]["sets"]["test"]["metric"],
            0.6);
  EXPECT_THAT(content_of(folder / "deepassay-out/strengthening.html"), HasSubstr("The seed"));
}

TEST(Strengthen, SaysWhatItLacksBeforeTheMutantsAreTrained) {
  const Scratch folder;
  write_easy_tests(folder);
  for (const auto& [words, cause] : std::vector<std::pair<Names, std::string>>{
           {{"strengthen"}, "only of images and texts"},
           {{"strengthen", "--pool", "train"}, "all inputs of this pool"},
           {{"strengthen", "--pool", "none.npz"}, "none.npz"},
           {{"strengthen", "--pool", "pool", "--instances", "3"}, "at least 4"},
           {{"reduce", "--set", "train"}, "no test set"}}) {
    const Finished finished = run_program(folder, words);
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_THAT(finished.err, Not(HasSubstr("mutants:")));
  }
}

TEST(Reduce, ASmallPartKeepsTheKills) {
  const Scratch folder;
  const Json project = write_easy_tests(folder);
  const Json result = succeed(folder, {"reduce", "--set", "pool"});
  ASSERT_GT(result["before"]["killed"], 0);
  EXPECT_LT(result["rows"].size(), 50U);
  EXPECT_GE(scores_with(folder, project, result["set_file"], "mutate")["sets"]["test"]["killed"],
            result["before"]["killed"]);
}

TEST(Reduce, NeverReplacesASetThatTheProjectReads) {
  const Scratch folder;
  Json project = write_easy_tests(folder);
  const Path first = succeed(folder, {"reduce", "--set", "pool"})["set_file"].get<std::string>();
  const std::string content = content_of(first);
  project["data"]["test"] = "deepassay-out/reduction/reduced.npz";
  folder.write("deepassay.yaml", project.dump());
  EXPECT_NE(succeed(folder, {"reduce", "--max-inputs", "2"})["set_file"], first.string());
  EXPECT_EQ(content_of(first), content);
}

TEST(Reduce, TextsComeBackAsATableAndASplitIsWarnedOf) {
  const Scratch folder;
  Json project = write_reviews(folder);
  project["data"]["test"] = {{"split", 0.2}};
  project["mutation"]["operators"] = {{"change_label", {95}}};
  folder.write("deepassay.yaml", project.dump());
  const Json result = succeed(folder, {"reduce"});
  EXPECT_EQ(result["keep_split_as"]["new"], "held_out");
  EXPECT_EQ(scores_with(folder, project, result["set_file"], "check")["sets"]["test"]["rows"],
            result["rows"].size());
}

TEST(Repair, TheSavedModelPassesFailuresOfOtherSeedsAndTheControlDoesNot) {
  const Scratch folder;
  write_blobs(folder);
  write_far_failures(folder);
  Json project = blob_project(Json::parse(R"({"repair": {"failures": "far.npz", "epochs": 20}})"));
  folder.write("deepassay.yaml", project.dump());
  const Json result = succeed(folder, {"repair"});
  EXPECT_EQ(result["before"]["held_out_accuracy"], 0);
  EXPECT_GT(result["repaired"]["held_out_accuracy"], 0.9);
  EXPECT_EQ(result["against_control"]["held_out"]["better"], true);
  EXPECT_EQ(result["test_inputs_left_out"], result["failures"]["trained_seeds"]);
  EXPECT_EQ(succeed(folder, {"repair"})["fine_tunings_trained"], 0);
  project["model"] = result["model_file"];
  EXPECT_GT(
      scores_with(folder, project, "far.npz", "check")["sets"]["test"]["model_file"]["metric"],
      0.9);
}

TEST(Repair, ChangesOnlyTheChosenLayers) {
  const Scratch folder;
  write_rings(folder);
  succeed(folder, {"generate", "--class", "1", "--cells", "2", "--target", "1,1", "--evaluations",
                   "3000", "--guards", "paper"});
  succeed(folder, {"train", "--save", "before.json"});
  const Json result = succeed(folder, {"repair", "--layers", "blamed"});
  ASSERT_EQ(result["settings"]["layers"].size(), 1U);
  const auto before = parse_safetensors(Bytes(content_of(folder / "before.safetensors")));
  for (const auto& [name, array] :
       parse_safetensors(Bytes(content_of(folder / "deepassay-out/repair/repaired.safetensors")))) {
    EXPECT_EQ(array.bytes() != before.at(name).bytes(),
              name.starts_with(result["settings"]["layers"][0].get<std::string>() + "/"));
  }
}

TEST(Repair, RoundsAloneMendTheDemoWhateverTheThreads) {
  const Scratch folder;
  succeed(folder, {"demo", ".", "--dry-run", "--operator", "change_label"});
  const Json result = succeed(folder, {"repair", "--rounds", "3", "--budget", "1h"});
  EXPECT_EQ(result["rounds"].size(), 3U);
  EXPECT_EQ(result["recommended"], true);
  EXPECT_GT(result["repaired"]["held_out_accuracy"].get<double>(),
            result["control"]["held_out_accuracy"].get<double>() + 0.25);
  EXPECT_LT(result["repaired"]["fresh_failures"], result["control"]["fresh_failures"]);
  const Json again = succeed(folder, {"repair", "--rounds", "3", "--budget", "1h", "--jobs", "1"});
  EXPECT_EQ(again["fine_tunings_trained"], 0);
  EXPECT_EQ(again["repaired"], result["repaired"]);
  EXPECT_EQ(succeed(folder, {"repair", "--budget", "0.01s"})["rounds"].size(), 1U);
}

TEST(Repair, ALossOnTheTestSetFails) {
  const Scratch folder;
  write_blobs(folder);
  folder.write("deepassay.yaml", blob_project().dump());
  EXPECT_THAT(run_program(folder, {"repair"}).err, HasSubstr("no failures to learn from"));
  std::vector<float> x = read_arrays(folder / "train.npz").at("x").to_floats();
  for (float& value : x) value += 0.01F;
  folder.write("wrong.npz", to_npz({{"x", Array({200, 4}, x)},
                                    {"y", Array({200}, std::vector<std::uint8_t>(200, 2))}}));
  const Finished finished =
      run_program(folder, {"repair", "--failures", "wrong.npz", "--share", "0.8", "--json"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(finished.json()["regressed"], true);
  EXPECT_EQ(finished.json()["control"]["test_change"]["worse"], false);
}

}  // namespace deepassay
