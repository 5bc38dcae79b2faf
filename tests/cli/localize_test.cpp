#include "formats/image.hpp"
#include "support/generation.hpp"
#include "support/models.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {

TEST(Localize, SavedFailuresStillFailAndStayNearTheirSeeds) {
  const Scratch folder;
  Json project = write_tinted_images(folder);
  const Json result = succeed(folder, {"localize", "--step", "1000", "--distance", "0.1"});
  const std::map<std::string, Array> saved =
      read_arrays(result["failures_file"].get<std::string>());
  ASSERT_GT(saved.at("x").rows(), 10U);
  EXPECT_EQ(saved.at("x").dtype(), DType::u8);
  EXPECT_EQ(saved.at("y").dtype(), DType::u8);
  const std::vector<float> seeds = saved.at("seed_x").to_floats();
  EXPECT_THAT(saved.at("x").to_floats(), testing::Pointwise(testing::FloatNear(25), seeds));

  const std::vector<Path> images = files_ending(folder / "deepassay-out/localization/png", ".png");
  ASSERT_EQ(images.size(), saved.at("x").rows());
  for (const Path& image : images) {
    const std::size_t row = std::stoul(image.filename().string().substr(8));
    EXPECT_EQ(parse_image(content_of(image)).bytes(), saved.at("x").select({&row, 1}).bytes());
  }

  project["data"]["new"] = result["failures_file"];
  folder.write("deepassay.yaml", project.dump());
  EXPECT_EQ(succeed(folder, {"train"})["instances"][0]["sets"]["new"]["metric"], 0);
  project["data"].erase("new");
  folder.write("deepassay.yaml", project.dump());
  folder.write("deepassay-out/localization/png/mine.png", "mine");
  EXPECT_EQ(succeed(folder, {"localize", "--distance", "0"})["saved_failures"], 0);
  EXPECT_EQ(files_ending(folder / "deepassay-out/localization/png", ".png").size(), 1U);
}

TEST(Localize, ThePageComesFromTheJsonAloneAndKeepsNamesAsText) {
  const Scratch folder;
  write_tinted_images(folder);
  const Finished run = run_program(folder, {"localize"});
  EXPECT_THAT(run.out, HasSubstr("The most frequent error"));
  const std::string page = content_of(folder / "deepassay-out/localization.html");
  for (const char* text : {"&lt;b&gt;red", "is a correlation", "base64,iVBORw0KGgo", "conv["})
    EXPECT_THAT(page, HasSubstr(text));
  EXPECT_THAT(page, Not(HasSubstr("<b>red")));
  const Json first = read_json(folder / "deepassay-out/localization.json");
  EXPECT_EQ(
      run_program(folder, {"report", "deepassay-out/localization.json", "--out", "again"}).status,
      0);
  EXPECT_EQ(content_of(folder / "again/localization.html"), page);
  EXPECT_EQ(succeed(folder, {"localize", "--jobs", "1"})["findings"], first["findings"]);
}

TEST(Localize, DeepFaultsFlagsGiveTheSameSuspectsAndItsFiles) {
  const Scratch folder;
  load_blobs(folder);
  succeed(folder, {"train", "--save", "net.json"});
  const std::string label = succeed(folder, {"localize"})["findings"][0]["class"].dump();
  const Json ours = succeed(
      folder, {"localize", "--class", label, "--formula", "dstar", "--top", "2", "--star", "2"});
  const Json theirs =
      succeed(folder, {"localize", "-M",    "net",   "-DS",         "mnist",
                       "-C",       label,   "-MC",   "-1",          "--approach=dstar",
                       "-SN",      "2",     "-ST",   "2",           "-S",
                       "0",        "-Load", "False", "-SSyn",       "True",
                       "-AC",      "relu",  "-LOG",  "logs/run.log"});
  ASSERT_EQ(ours["suspects"].size(), 2U);
  EXPECT_EQ(theirs["suspects"], ours["suspects"]);
  EXPECT_EQ(theirs["synthesis"], ours["synthesis"]);
  const Path results = folder / "deepassay-out/experiment_results";
  const std::string name = "net_C" + label + "_MC-1_dstar_SN2_ST2";
  EXPECT_THAT(content_of(results / "mnist/SN2_dstar" / (name + ".csv")),
              testing::StartsWith(fmt::format("layer,neuron_idx,FL_score,num_cf,num_uf,num_cs,"
                                              "num_us\n0,{},",
                                              ours["suspects"][0]["index"].dump())));
  EXPECT_EQ(std::ranges::count(
                content_of(results / "selected_inputs" / (name + "_synthesized.txt")), ' '),
            30);
  EXPECT_THAT(content_of(folder / "logs/run.log"), HasSubstr("\"star\":2"));
  EXPECT_EQ(succeed(folder, {"localize", "-C", label, "-Load"})["synthesis"]["seed_inputs"].size(),
            20U);
  EXPECT_THAT(run_program(folder, {"localize", "-C", "7"}).err,
              HasSubstr("--class: '7' is out of range"));
}

TEST(Localize, TheExperimentRunsEveryFormulaClassAndPair) {
  const Scratch folder;
  load_blobs(folder);
  const Names words{"localize", "--experiment", "--top", "1,3", "--compat", "deepfault"};
  const Json result = succeed(folder, words);
  EXPECT_EQ(result["runs"], 4 * 2 * 9);
  EXPECT_EQ(result["tests"].size(), 8U);
  EXPECT_EQ(
      std::ranges::count(content_of(folder / "deepassay-out/localization_experiment.csv"), '\n'),
      73);
  EXPECT_THAT(run_program(folder, {"report"}).out, HasSubstr("72 runs on 1 network"));
}

TEST(Localize, AModelWithoutHiddenNeuronsIsRefusedBeforeTraining) {
  const Scratch folder;
  load_blobs(folder, Json::parse(R"({"model": {"layers": [
    {"dense": {"units": 3}}, "batch_norm", {"activation": "softmax"}]}})"));
  const Finished run = run_program(folder, {"localize"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("no neurons to rank"));
  EXPECT_FALSE(exists(folder / ".deepassay"));
}

}  // namespace deepassay
