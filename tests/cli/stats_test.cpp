// The commands that read other tools' files: stats, evaluate and dissertation.
#include "core/random.hpp"
#include "formats/data_file.hpp"
#include "formats/npy.hpp"
#include "support/models.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

void write_pool(const Scratch& folder, const std::string& name, int size, double centre) {
  Random random(Stream(1).child(name));
  std::string text;
  for (int i = 0; i < size; ++i) text += std::to_string(centre + (0.01 * random.normal())) + "\n";
  write_atomically(folder / name, text);
}

void write_published_folder(const Scratch& folder) {
  write_pool(folder, "raw/results_my_net_original.csv", 60, 0.9);
  write_pool(folder, "raw/results_my_net_change_label_mutated0_MP_10.csv", 50, 0.8);
  write_pool(folder, "raw/results_my_net_change_label_mutated0_MP_5.csv", 60, 0.895);
  write_pool(folder, "raw/results_my_net_neurons_freezing_mutated0_MP_0.1.csv", 60, 0.9);
}

Shape shape_of(const Scratch& folder, const std::string& file) {
  return read_array(folder / "deepassay-out" / file).shape();
}

}  // namespace

TEST(Stats, APairHasItsFieldsAtTheTopAndFollowsTheDirection) {
  const Scratch folder;
  write_pool(folder, "a.csv", 100, 0.9);
  write_pool(folder, "<b>.csv", 70, 0.8);
  const Json kill = succeed(folder, {"stats", "kill", "a.csv", "<b>.csv"});
  EXPECT_EQ(kill["killed"], true);
  EXPECT_GT(kill["effect_size"], 8);
  EXPECT_EQ(succeed(folder, {"stats", "kill", "a.csv", "<b>.csv", "--lower-is-better"})["killed"],
            false);
  EXPECT_EQ(succeed(folder, {"stats", "posterior", "a.csv", "<b>.csv"})["verdict"],
            "likely_killed");
  EXPECT_THAT(content_of(folder / "deepassay-out/plot_results/model/model_mutants.svg"),
              HasSubstr("&lt;b&gt;"));
  EXPECT_EQ(succeed(folder, {"stats", "posterior", "<b>.csv", "a.csv"})["verdict"],
            "likely_not_killed");
  EXPECT_EQ(
      succeed(folder, {"stats", "posterior", "<b>.csv", "a.csv", "--compat", "pmt"})["verdict"],
      "likely_killed");
}

TEST(Stats, AFolderGivesThePublishedExports) {
  const Scratch folder;
  write_published_folder(folder);
  const Json result = succeed(folder, {"stats", "posterior", "raw", "--bags", "7"});
  EXPECT_EQ(result["mutants"][0]["id"], "my_net_change_label_5");
  EXPECT_EQ(result["mutants"][2]["same"], true);
  EXPECT_EQ(result["originals"][1]["counts"], Json(std::vector<int>(7)));
  EXPECT_EQ(shape_of(folder, "my_net_orig_same.npy"), Shape{7});
  const Array shares = read_array(
      folder / "deepassay-out/plot_results/my_net/my_net_change_label_param/list_mut.npy");
  EXPECT_EQ(shares.shape(), Shape({2, 7}));
  EXPECT_EQ(shares.values<double>()[3], result["mutants"][0]["counts"][3].get<int>() / 100.0);

  succeed(folder, {"stats", "error", "raw", "--bags", "7", "--repeats", "3"});
  EXPECT_EQ(shape_of(folder, "rep_mce/my_net/my_net_original_60_pop_size.npy"), Shape({3, 7}));
  Names sampling{"stats", "sampling", "raw", "--bags", "7", "--repeats", "3", "--jobs", "1"};
  const Json on_one_core = succeed(folder, sampling);
  sampling.back() = "3";
  EXPECT_EQ(succeed(folder, sampling)["mutants"], on_one_core["mutants"]);
  EXPECT_EQ(
      shape_of(folder, "rep_practicality/my_net/my_net_change_label_5_30_rep_50_size_pop.npy"),
      Shape({30, 3, 7}));
  EXPECT_EQ(shape_of(folder, "rep_practicality/my_net/data_plot/l_std_my_net_change_label_5.npy"),
            Shape({2, 3, 2, 3}));
  EXPECT_TRUE(exists(folder / "deepassay-out/plot_results/my_net/std/my_net_original_std.svg"));
  EXPECT_EQ(succeed(folder, {"stats", "flakiness", "raw"})["mutants"][1]["mean"], 1);
}

TEST(Stats, OddSamplesHaveDefinedResultsOrClearErrors) {
  const Scratch folder;
  write_pool(folder, "many.csv", 30, 0.9);
  write_pool(folder, "few.csv", 10, 0.9);
  folder.write("one.csv", "0.5");
  folder.write("flat.csv", "0.1,0.1,0.1");
  folder.write("nan.csv", "0.1,nan,0.1");
  EXPECT_EQ(succeed(folder, {"stats", "kill", "flat.csv", "flat.csv"})["p"], 1);
  EXPECT_EQ(succeed(folder, {"stats", "kill", "flat.csv", "nan.csv"})["diverged"], true);
  EXPECT_GT(
      succeed(folder, {"stats", "posterior", "flat.csv", "nan.csv", "--instances", "2"})["mean"],
      0.3);
  for (const auto& [words, cause] : std::vector<std::pair<Names, std::string>>{
           {{"stats", "kill", "many.csv", "one.csv"}, "at least 2 instances"},
           {{"stats", "kill", "nan.csv", "flat.csv"}, "original is not finite"},
           {{"stats", "kill", "many.csv", "few.csv", "--same"}, "there are 10 and 30"},
           {{"stats", "posterior", "many.csv", "few.csv"}, "lower --instances"},
           {{"stats", "flakiness", "many.csv", "many.csv"}, "at least 40"},
           {{"stats", "sampling", "many.csv", "many.csv", "--sizes", "50"}, "at least 50"},
           {{"stats", "kill", "many.csv"}, "and then a mutant's"},
           {{"stats", "kill", "."}, "its original cannot be told"},
           {{"stats", "posteriour"}, "did you mean 'posterior'"}}) {
    const Finished run = run_program(folder, words);
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

TEST(Evaluate, ScoresAFolderOfModelsAsTrainingDid) {
  const Scratch folder;
  Json expected;
  for (const std::string seed : {"2", "10"}) {
    // The second has another head, whose outputs are logits.
    Json changes{{"model", blob_project()["model"]}};
    if (seed == "10") changes["model"]["layers"][2]["dense"].erase("activation");
    load_blobs(folder, changes);
    expected.push_back(succeed(
        folder, {"train", "--seed", seed, "--save", "models/=" + seed + ".json"})["instances"][0]);
  }
  folder.write("data.yaml", "data: {test: test.npz}");
  const Json result =
      succeed(folder, {"evaluate", "models", "-p", "data.yaml", "--output", "m.csv"});
  for (const std::size_t i : {0, 1}) {
    EXPECT_EQ(result["instances"][i]["metric"], expected[i]["metric"]);
    EXPECT_EQ(result["instances"][i]["loss"], expected[i]["loss"]);
  }
  EXPECT_EQ(succeed(folder, {"stats", "kill", "m.csv", "m.csv"})["mutant"]["values"][1],
            expected[1]["metric"]);
}

TEST(Stats, OurOwnFilesSayWhichWayTheirMetricRuns) {
  const Scratch folder;
  folder.write("a.csv", "model,loss,metric,better\na,1,1.0,lower\nb,1,1.1,lower\n");
  folder.write("b.csv", "error\n5.0\n5.1\n");
  EXPECT_EQ(succeed(folder, {"stats", "kill", "a.csv", "b.csv"})["killed"], true);
  EXPECT_THAT(run_program(folder, {"stats", "kill", "b.csv", "b.csv"}).err,
              HasSubstr("add --lower-is-better"));
}

TEST(Stats, TheNameOfALossSaysWhichWayItRuns) {
  const Scratch folder;
  for (const std::string name : {"val_loss", "RMSE", "neg_mean_squared_error", "berry_score"}) {
    folder.write("a.csv", name + "\n1.0\n1.1\n");
    folder.write("b.csv", name + "\n5.0\n5.1\n");
    EXPECT_EQ(succeed(folder, {"stats", "kill", "a.csv", "b.csv"})["killed"],
              name == "val_loss" || name == "RMSE")
        << name;
  }
  folder.write("a.csv", "0.90\n0.91\n");
  folder.write("b.csv", "70\n71\n");
  EXPECT_THAT(run_program(folder, {"stats", "kill", "a.csv", "b.csv"}).err, HasSubstr("one unit"));
}

TEST(Stats, AnUnusualFirstWordIsANameOnlyIfBothFilesHaveIt) {
  const Scratch folder;
  folder.write("plain.csv", "0.9\n0.8\n");
  folder.write("a.csv", "bleu\n0.9\n0.8\n");
  folder.write("b.csv", "bleu\n0.5\n0.4\n");
  folder.write("c.csv", "error\n0.5\n0.4\n");
  EXPECT_EQ(succeed(folder, {"stats", "kill", "a.csv", "b.csv"})["pools"], Json({2, 2}));
  for (const auto& [original, mutant] :
       {std::pair("plain.csv", "c.csv"), {"a.csv", "c.csv"}, {"b.csv", "plain.csv"}}) {
    const Finished refused = run_program(folder, {"stats", "kill", original, mutant});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("or an instance that failed"));
  }
}

TEST(Stats, AFolderGivesAVerdictOnEachFileThatCanBeRead) {
  const Scratch folder;
  write_atomically(folder / "pools/original.csv", "0.9\n0.8\n");
  write_atomically(folder / "pools/gap.csv", "0.5,,0.4\n");
  write_atomically(folder / "pools/sound.csv", "0.5\n0.4\n");
  const Json result = run_program(folder, {"stats", "kill", "pools", "--json"}).json();
  EXPECT_EQ(result["mutants"].size(), 1U);
  EXPECT_EQ(result["mutants"][0]["killed"], true);
  EXPECT_THAT(result["unread"].get<Names>(), ElementsAre(HasSubstr("gap.csv: line 1")));
}

TEST(Dissertation, AConfigRunsAndItsExportScoresAsTheCampaignDid) {
  const Scratch folder;
  load_blobs(folder, Json::parse(R"({"mutation": {"instances": 6, "operators":
      {"TCL": [0, 95], "HLR": [0.00001], "HBS": [32], "RCD": [0.75], "WRB": "all"}}})"));
  EXPECT_EQ(run_program(folder, {"dissertation", "export", "--early-stop"}).status, 2);
  const Json campaign = succeed(folder, {"dissertation", "export", "--subject", "blobs"});
  for (const char* file :
       {"change_learning_rate/k_score/test/mutant_score_mutated0_False_1e-05.csv",
        "change_batch_size/d_score/train/mutant_score_mutated0_32_32.npy",
        "change_dropout_rate/k_score/test_weak/mutant_score_mutated0_0.75_0.75_2.csv",
        "remove_bias/k_score/test/mutant_score_mutated0_3.csv"}) {
    EXPECT_TRUE(exists(folder / "deepassay-out/results/blobs" / file)) << file;
  }
  std::filesystem::rename(folder / "deepassay-out/results", folder / "results");
  const auto expect_campaigns_scores = [&] {
    const Json scores = succeed(folder, {"dissertation", "score"})["scores"];
    for (const auto& [mode, set] :
         {std::pair{"test", "test"}, {"train", "train"}, {"test_weak", "weak"}}) {
      EXPECT_EQ(scores[0]["overall"][mode]["score"], campaign["sets"][set]["k_score"]);
      EXPECT_EQ(scores[1]["overall"][mode]["score"], campaign["sets"][set]["d_score"]);
    }
  };
  expect_campaigns_scores();
  EXPECT_THAT(
      content_of(folder /
                 "deepassay-out/results/analysis/blobs/k_score/mutation_scores_k_score.csv"),
      testing::StartsWith("Mutation,Test,Train,Test_weak\nchange_batch_size,"));
  // What was just written has only the stats.csv files.
  std::filesystem::remove_all(folder / "results");
  std::filesystem::rename(folder / "deepassay-out/results", folder / "results");
  expect_campaigns_scores();

  folder.write("c.yaml",
               "subject_name: mnist\noriginal_path: mnist.py\nmode: weak_test\n"
               "mutations: [\n  change_label,  # first\n]\ncriterion: d_score\nworkers_num: 2\n");
  const Json run = succeed(folder, {"dissertation", "run", "c.yaml", "-p", "deepassay.yaml"});
  EXPECT_EQ(run["instances_trained"], 0);
  EXPECT_EQ(run["dissertation"][0]["overall"]["test_weak"]["score"],
            campaign["operators"][0]["sets"]["weak"]["d_score"]);
  EXPECT_THAT(run_program(folder, {"dissertation", "run", "c.yaml"}).err,
              HasSubstr("train-images-idx3-ubyte.gz"));
  EXPECT_EQ(content_of(folder / "mnist.yaml"), content_of(source_folder() / "examples/mnist.yaml"));
}

}  // namespace deepassay
