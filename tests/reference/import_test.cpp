#include "app/commands/inspection.hpp"
#include "engine/engine.hpp"
#include "formats/yaml.hpp"
#include "project/project.hpp"
#include "project/sections/data_section.hpp"
#include "reference/shared.hpp"

namespace deepassay {

using RealFiles = Shared;

TEST_F(RealFiles, DeepFaultsModelsGiveTheirRecordedAccuracy) {
  const Json recorded = read_json(shared("reference/localization/expected.json")).at("models");
  ASSERT_EQ(recorded.size(), 2U);
  for (const auto& [name, expected] : recorded.items()) {
    const std::string set = "{x: t10k-images-idx3-ubyte.gz, y: t10k-labels-idx1-ubyte.gz}";
    const std::string project =
        fmt::format("{{model: {}, data: {{train: {}, test: {}}}, preprocess: [{{divide: 255}}]}}",
                    yaml_string(shared("reference/localization/" + name + ".json")), set, set);
    const auto sets = app::inspect_sets(
        make_project(parse_yaml(project, name), shared("data/mnist")).subject, {});
    const auto score = at_key(sets, "test").model_file.value_or(app::InspectedSet::WeightsScore());
    EXPECT_DOUBLE_EQ(score.metric, expected.at("correct").get<double>() / 10'000) << name;
    EXPECT_NEAR(score.loss, expected.at("loss"), 1e-3) << name;
  }
}

TEST_F(RealFiles, CifarsFolderGivesItsBalancedSets) {
  Names warnings;
  const std::vector<RawSet> sets =
      read_sets(parse_yaml("{train: cifar10, test: cifar10}", "data"), shared("data"), warnings);
  EXPECT_THAT(sets[0].inputs[0].values.shape(), ElementsAre(10'000, 32, 32, 3));
  EXPECT_EQ(std::ranges::count(sets[1].labels.values.to_floats(), 9.0F), 200);
  EXPECT_EQ(sets[0].class_names.at(9), "truck");
}

TEST_F(RealFiles, TheMovieAndReviewExamplesFitTheirData) {
  const Scratch folder;
  std::filesystem::create_symlink(
      std::filesystem::absolute(shared("data/movielens/ratings.csv.gz")), folder / "ratings.csv");
  const Subject movies =
      make_project(read_yaml(source_folder() / "examples/movies.yaml"), folder.path()).subject;
  EXPECT_EQ(movies.train()->rows(), 72'602U);
  EXPECT_EQ(movies.task.levels.size(), 10U);
  const Subject reviews =
      make_project(read_yaml(source_folder() / "examples/reviews.yaml"), shared("data/imdb"))
          .subject;
  EXPECT_EQ(std::ranges::count(reviews.test()->targets(), 1.0F), 2000);
}

}  // namespace deepassay
