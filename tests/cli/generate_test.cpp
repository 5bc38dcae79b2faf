#include <cmath>
#include <csignal>

#include "formats/npz.hpp"
#include "support/generation.hpp"
#include "support/models.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

/// The model's accuracy on another set.
double accuracy_on(const Scratch& folder, Json project, const Json& set) {
  project["data"]["new"] = set;
  folder.write("scored.yaml", project.dump());
  return succeed(folder, {"train", "-p", "scored.yaml"})["instances"][0]["sets"]["new"]["metric"];
}

void expect_true_failures(const Scratch& folder, const Json& project, const Json& result) {
  const std::map<std::string, Array> saved =
      read_arrays(result["failures_file"].get<std::string>());
  ASSERT_GT(saved.at("x").rows(), 0U);
  EXPECT_EQ(saved.at("x").dtype(), DType::u8);
  EXPECT_EQ(accuracy_on(folder, project, result["failures_file"]), 0);
  EXPECT_EQ(accuracy_on(folder, project,
                        {{"path", result["failures_file"]}, {"x", "seed_x"}, {"y", "y"}}),
            1);
  EXPECT_EQ(files_ending(result["images_folder"].get<std::string>(), ".png").size(),
            saved.at("x").rows());
}

}  // namespace

TEST(Generate, SavedOutlinesFailWhereTheirSeedsPassWhateverTheThreads) {
  const Scratch folder;
  const Json project = write_rings(folder);
  Names words{"generate",      "--class", "1",         "--cells", "4",        "--target", "1,2",
              "--evaluations", "1500",    "--archive", "12",      "--guards", "paper"};
  const Json result = succeed(folder, words);
  expect_true_failures(folder, project, result);
  EXPECT_GT(result["on_target"], 0);
  EXPECT_EQ(result["map_after"]["failures"].get<int>() - result["map"]["failures"].get<int>(),
            result["close"]);
  words.insert(words.end(), {"--jobs", "1"});
  const Finished again = run_program(folder, words);
  EXPECT_THAT(again.err, Not(HasSubstr("training")));
  EXPECT_EQ(read_json(folder / "deepassay-out/generation.json")["targets"][0]["failures"],
            result["targets"][0]["failures"]);
}

TEST(Generate, PhotographsGetTargetsOfTheirOwnAndAPageFromTheJsonAlone) {
  const Scratch folder;
  const Json project = write_tinted_images(folder);
  const Json result = succeed(folder, {"generate", "--evaluations", "900", "--cells", "8",
                                       "--search", "steered,ga", "--archive", "8"});
  EXPECT_EQ(result["settings"]["domain"], "photos");
  EXPECT_GT(result["targets"].size(), 1U);
  expect_true_failures(folder, project, result);
  const std::string page = content_of(folder / "deepassay-out/generation.html");
  for (const char* text : {"&lt;b&gt;red", "base64,iVBORw0KGgo", "<circle", "TCD"})
    EXPECT_THAT(page, HasSubstr(text));
  EXPECT_THAT(content_of(result["table_file"].get<std::string>()), Not(HasSubstr(",=blue")));
  EXPECT_EQ(
      run_program(folder, {"report", "deepassay-out/generation.json", "--out", "again"}).status, 0);
  EXPECT_EQ(content_of(folder / "again/generation.html"), page);
}

TEST(Generate, ExportedTextsStillFailAndStayText) {
  const Scratch folder;
  const Json project = write_reviews(folder);
  for (const char* space : {"input", "explanation", "latent"}) {
    const Json result = succeed(folder, {"generate", "--features", "neg,source", "--target", "2,0",
                                         "--evaluations", "500", "--space", space});
    ASSERT_GT(result["close"], 3);
    EXPECT_EQ(accuracy_on(folder, project, result["table_file"]), 0);
  }
  const std::string table = content_of(folder / "deepassay-out/generation/failures.csv");
  EXPECT_THAT(table, HasSubstr("\"'=1+1"));
  EXPECT_THAT(table, Not(HasSubstr("\"=1+1")));
  const std::string page = content_of(folder / "deepassay-out/generation.html");
  EXPECT_THAT(page, HasSubstr("&lt;i&gt;blog"));
  EXPECT_THAT(page, Not(testing::ContainsRegex("<[bi]>(the|blog)")));
}

TEST(Generate, AnUnreachableTargetEndsAtItsBudgetAndSaysSo) {
  const Scratch folder;
  Json project = write_rings(folder);
  project["generation"] = Json::parse(
      R"({"bounds": {"luminosity": [0, 256]}, "budget": "1h", "space": "input", "guards": "paper"})");
  folder.write("deepassay.yaml", project.dump());
  const Finished run = run_program(folder, {"generate", "--target", "0,24", "--budget", "0.3s"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("The target was not reached"));
  EXPECT_EQ(read_arrays(folder / "deepassay-out/generation/failures.npz").at("x").shape(),
            (Shape{0, 16, 16}));
}

TEST(Generate, AnInterruptStillGivesAResultAndItsFiles) {
  const Scratch folder;
  write_rings(folder);
  const RunningProgram program(
      folder, {"generate", "--class", "1", "--cells", "2", "--target", "0,0", "--budget", "1h",
               "--space", "input", "--guards", "paper", "--json"});
  program.wait_for_error("searching");
  program.send(SIGINT);
  const Finished run = program.wait();
  EXPECT_EQ(run.status, 130);
  EXPECT_EQ(run.json()["interrupted"], true);
  EXPECT_EQ(read_arrays(run.json()["failures_file"].get<std::string>()).at("x").rows(),
            run.json()["close"]);
}

TEST(Generate, AimsAtTheSlicesThatMapFindsAndStaysInThem) {
  const Scratch folder;
  const Json project = write_tinted_images(folder);
  // The brightest third of the test images get the next class, so the model seems to fail there.
  std::map<std::string, Array> test = read_arrays(folder / "test.npz");
  std::vector<float> x = test.at("x").to_floats();
  std::vector<float> y = test.at("y").to_floats();
  const std::size_t size = x.size() / y.size();
  for (std::size_t row = 0; row < y.size(); row += 3) {
    for (float& value : std::span(x).subspan(row * size, size))
      value = std::min(255.0F, value + 70);
    if (row % 12 != 0) y[row] = std::fmod(y[row] + 1, 3.0F);
  }
  folder.write(
      "test.npz",
      to_npz({{"x", Array(test.at("x").shape(), std::vector<std::uint8_t>(x.begin(), x.end()))},
              {"y", Array(test.at("y").shape(), y)}}));
  const Json slice = succeed(folder, {"map"})["slices"].at(0);
  EXPECT_THAT(slice["description"].get<std::string>(), HasSubstr("brightness"));
  const Json result = succeed(folder, {"generate", "--evaluations", "1500"});
  EXPECT_EQ(result["targets"][0]["slice"], slice["description"]);
  EXPECT_EQ(result["targets"].back()["slice"], "");
  ASSERT_GT(result["targets"][0]["close"], 0);
  for (const Json& failure : result["targets"][0]["failures"])
    EXPECT_GE(failure["values"][0], slice["conditions"][0]["low"]);
  expect_true_failures(folder, project, result);
  EXPECT_THAT(run_program(folder, {"generate", "--slice", "9"}).err, HasSubstr("weak slice"));
}

TEST(Map, ExploringReachesMoreCellsAndSavesTheFailingElites) {
  const Scratch folder;
  const Json project = write_rings(folder);
  const Json result =
      succeed(folder, {"map", "--explore", "--evaluations", "1500", "--guards", "paper"});
  EXPECT_GT(result["exploration"]["map"]["cells"].size(), result["map"]["cells"].size());
  expect_true_failures(folder, project, result);
}

TEST(Map, ARegressionIsMappedOverItsColumns) {
  const Scratch folder;
  load_blobs(folder, regression_changes());
  const Json result = succeed(folder, {"map", "--features", "x[0],label"});
  EXPECT_EQ(result["map"]["inputs"], 100);
  EXPECT_EQ(result["map"]["failures"], 10);
  EXPECT_EQ(succeed(folder,
                    {"map", "--features", "2", "--cells", "4", "--threshold", "0"})["map"]["cells"]
                .size(),
            4U);
  EXPECT_EQ(run_program(folder, {"generate"}).status, 2);
}

}  // namespace deepassay
