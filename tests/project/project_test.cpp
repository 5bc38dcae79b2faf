#include <cmath>

#include "core/registry.hpp"
#include "formats/npy.hpp"
#include "project/init/starter.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

class ProjectFile : public testing::Test {
 protected:
  Subject load(const std::string& changes) const {
    return load_blobs(folder, Json::parse(changes)).subject;
  }
  std::string refusal(const std::string& changes) const {
    return input_error([&] { load(changes); });
  }
  void write_array(const std::string& name, const Shape& shape,
                   const std::vector<float>& values) const {
    folder.write(name, to_npy(Array(shape, values)));
  }

  Scratch folder;
};

constexpr const char* test_from_arrays = R"({"data": {"test": {"x": "x.npy", "y": "y.npy"}}})";

}  // namespace

TEST_F(ProjectFile, ActivationsBecomeNodesOfTheirOwn) {
  const Subject subject = load("{}");
  EXPECT_THAT(names_of(subject.graph.layers),
              ElementsAre("hidden", "hidden/activation", "dropout", "output", "output/activation"));
  EXPECT_EQ(parameter_count(subject.graph), (5 * 8) + (9 * 3));
  EXPECT_EQ(subject.metric.name, "accuracy");
}

TEST_F(ProjectFile, TheTaskFollowsTheModelAndTheLabels) {
  const Subject logits = load(R"({"model": {"layers": [{"dense": 3}]}})");
  EXPECT_EQ(logits.task.classes, 3U);
  EXPECT_TRUE(logits.recipe.loss.from_logits);

  const std::string flags =
      R"("data": {"train": {"path": "train.npz", "y": "flag"}, "test": {"path": "test.npz", "y": "flag"}})";
  const Subject sigmoid = load(
      R"({"model": {"layers": [{"dense": {"units": 1, "activation": "sigmoid"}}]},)" + flags + "}");
  EXPECT_EQ(sigmoid.recipe.loss.name, "binary_crossentropy");
  EXPECT_EQ(sigmoid.task.threshold, 0.5);
  EXPECT_EQ(load(R"({"model": {"layers": [{"dense": 1}]}, "metric": "auc",)" + flags + "}")
                .task.threshold,
            0);

  const Subject regression = load(regression_changes().dump());
  EXPECT_FALSE(regression.task.is_classification());
  EXPECT_EQ(regression.metric.name, "rmse");
}

TEST_F(ProjectFile, OneHotLabelsEqualIntegerOnes) {
  write_array("x.npy", {2, 4}, std::vector<float>(8));
  write_array("y.npy", {2, 3}, {0, 0, 1, 1, 0, 0});
  EXPECT_THAT(load(test_from_arrays).test()->targets(), ElementsAre(2, 0));
}

TEST_F(ProjectFile, PreprocessingRunsInOrderWithTheTrainingSetsStatistics) {
  write_array("x.npy", {1, 4}, {1, 3, 5, 7});
  write_array("y.npy", {1}, {0});
  Json changes = Json::parse(test_from_arrays);
  changes["preprocess"] = Json::parse(R"([{"subtract": 1}, {"divide": 4}, {"multiply": 2}])");
  std::vector<float> sample(4);
  load(changes.dump()).test()->inputs()[0].read(0, sample);
  EXPECT_THAT(sample, ElementsAre(0, 1, 2, 3));

  const Subject standard = load(R"({"preprocess": "standardize"})");
  EXPECT_NEAR(summarize_columns(standard.train()->inputs()[0]).deviation[1], 1, 1e-5);
  EXPECT_NEAR(summarize_columns(standard.train()->inputs()[0]).mean[1], 0, 1e-5);
  EXPECT_GT(std::abs(summarize_columns(standard.test()->inputs()[0]).mean[1]), 1e-3);
}

TEST_F(ProjectFile, StandardizingSparesIdsAndCategories) {
  folder.write("t.csv", "user_id,size,colour,y\n700,10,red,0\n900,30,blue,1\n");
  const Json set{{"path", "t.csv"}, {"label", "y"}, {"ids", "user_id"}};
  const Project project = load_blobs(
      folder, {{"data", {{"train", set}, {"test", set}}}, {"preprocess", "standardize"}});
  std::vector<float> sample(4);
  project.subject.test()->inputs()[0].read(0, sample);
  EXPECT_THAT(sample, ElementsAre(700, -1, 0, 1));
  EXPECT_THAT(project.warnings, testing::IsEmpty());
}

TEST_F(ProjectFile, SamplesAreReshapedOnlyIfThereIsOneWay) {
  write_array("x.npy", {1, 8}, std::vector<float>(8));
  write_array("y.npy", {1}, {0});
  const auto with_input = [&](const std::string& shape, const std::string& more = "") {
    return refusal(
        R"({"data": {"train": {"x": "x.npy", "y": "y.npy"}, "test": {"x": "x.npy", "y": "y.npy"}},)" +
        more + R"("model": {"layers": ["flatten", {"dense": 3}], "input": )" + shape + "}}");
  };
  EXPECT_EQ(with_input("[2, 4, 1]"), "no error");
  EXPECT_THAT(with_input("[2, 2, 2]"), HasSubstr("add a 'reshape' step"));
  EXPECT_EQ(with_input("[2, 2, 2]", R"("preprocess": [{"reshape": [2, 2, 2]}],)"), "no error");
  EXPECT_THAT(with_input("[9]"),
              HasSubstr("the shape [8], which does not fit the model's input [9]"));
}

TEST_F(ProjectFile, SetsMustMeanTheSameAsTheTrainingSet) {
  write_array("x.npy", {1, 2, 3}, std::vector<float>(6));
  write_array("turned.npy", {1, 3, 2}, std::vector<float>(6));
  write_array("y.npy", {1}, {0});
  EXPECT_THAT(
      refusal(
          R"({"model": {"input": [6]}, "data": {"train": {"x": "x.npy", "y": "y.npy"}, "test": {"x": "turned.npy", "y": "y.npy"}}})"),
      HasSubstr("the shape [3, 2], but those of the training set [2, 3]"));
  folder.write("words.csv", "a,b,c,d,y\n1,2,3,4,dog\n");
  EXPECT_THAT(refusal(R"({"data": {"test": {"path": "words.csv", "label": "y"}}})"),
              HasSubstr("list the words under 'classes'"));
  folder.write("words.csv", "a,b,c,d,y\n1,2,3,dog,1\n");
  EXPECT_THAT(refusal(R"({"data": {"test": {"path": "words.csv", "label": "y"}}})"),
              HasSubstr("the training set is not a table"));
}

TEST_F(ProjectFile, BadDataIsRefusedWithItsRow) {
  write_array("x.npy", {2, 4}, {0, 0, 0, 0, 0, NAN, 0, 0});
  write_array("y.npy", {2}, {0, 3});
  EXPECT_THAT(refusal(test_from_arrays), HasSubstr("x.npy: row 1 (from 0) holds NaN"));
  write_array("x.npy", {2, 4}, std::vector<float>(8));
  EXPECT_THAT(refusal(test_from_arrays),
              HasSubstr("y.npy: the label 3 in row 1 (from 0) is out of range"));
  write_array("y.npy", {2}, {0.5, 1});
  EXPECT_THAT(refusal(test_from_arrays), HasSubstr("the label 0.5 in row 0"));
  write_array("y.npy", {2, 3}, {1, 0, 0, 1, 1, 0});
  EXPECT_THAT(refusal(test_from_arrays), HasSubstr("row 1 (from 0) is not one-hot"));
  write_array("y.npy", {3}, {0, 0, 0});
  EXPECT_THAT(refusal(test_from_arrays), HasSubstr("x.npy has 2 rows, but"));
  write_array("x.npy", {0, 4}, {});
  EXPECT_THAT(refusal(test_from_arrays), HasSubstr("holds no samples"));
}

TEST_F(ProjectFile, BadSettingsAreRefusedWithAWayOut) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"training": {"epoch": 3}})", "did you mean 'epochs'?"},
      {R"({"training": {"optimizer": "adm"}})", "did you mean 'adam'?"},
      {R"({"training": {"optimizer": {"name": "adam", "rho": 0.9}}})", "unknown key 'rho'"},
      {R"({"training": {"loss": "hingee"}})", "did you mean 'hinge'?"},
      {R"({"training": {"from_logits": true}})", "its outputs are not logits"},
      {R"({"training": {"early_stopping": {"patience": 2}}})", "set 'validation_split'"},
      {R"({"training": {"validation_data": "tset"}})", "unknown set 'tset'"},
      {R"({"training": {"validation_split": 0.999}})", "leaves 0 of the 200 rows"},
      {R"({"training": {"clipnorm": 1, "clipvalue": 1}})", "keep one kind"},
      {R"({"data": {"test": null}})", "'test' is missing"},
      {R"({"data": {"test": "absent.npz"}})", "absent.npz: cannot be read"},
      {R"({"metric": "mae"})", "mae does not apply to classification"},
      {R"({"metric": "recall"})", "recall needs a class"},
      {R"({"metric": {"recall": 3}})", "must be at most 2"},
      {R"({"preprocess": [{"divide": 0}]})", "cannot divide by 0"},
      {R"({"model": {"layers": ["densee"]}})", "did you mean 'dense'?"},
      {R"({"model": {"layers": ["dense"]}})", "'units' is missing"},
      {R"({"model": {"layers": ["flatten"]}})", "nothing to train"},
      {R"({"model": {"layers": [{"dense": 3}, {"dropout": 1}]}})", "from 0 to below 1"},
      {R"({"model": {"layers": [{"conv2d": {"filters": 1, "kernel_size": 3}}]}})",
       "layer 'conv2d' does not fit"},
      {R"({"model": {"layers": [{"dense": 3}, {"add": ["input", "dense"]}]}})", "gets [4] and [3]"},
      {R"({"model": {"layers": [{"dense": 3}, {"dense": {"units": 3, "inputs": "input"}}]}})",
       "nothing reads 'dense'"},
      {R"({"model": {"layers": [{"dense": 1000000000}]}})", "more than the limit"},
  };
  for (const auto& [changes, expected] : cases) EXPECT_THAT(refusal(changes), HasSubstr(expected));
}

TEST_F(ProjectFile, WarnsWhenValidationTakesAWholeClass) {
  write_array("x.npy", {4, 4}, std::vector<float>(16));
  write_array("y.npy", {4}, {0, 0, 1, 2});
  const Json changes = Json::parse(
      R"({"data": {"train": {"x": "x.npy", "y": "y.npy"}}, "training": {"validation_split": 0.25}})");
  EXPECT_THAT(load_blobs(folder, changes).warnings, ElementsAre(HasSubstr("100% of class '2'")));
}

TEST_F(ProjectFile, TheStarterFitsTheData) {
  std::string table = "id,size,price,kind\n";
  for (int row = 0; row < 20; ++row)
    table += fmt::format("9{},{},{}.5,{}\n", row, row, 3 * row, row % 2 == 0 ? "dog" : "cat");
  const Path file = folder.write("my data, #1.csv", table);
  const auto start = [&](const std::string& label) {
    return load_project(
               folder.write(
                   "p.yaml",
                   starter_project({.train = {file}, .test = {file}, .label = label}, folder.path())
                       .text))
        .subject;
  };
  EXPECT_THAT(start("kind").task.class_names, ElementsAre("cat", "dog"));
  EXPECT_FALSE(start("price").task.is_classification());
  EXPECT_EQ(start("price").graph.inputs[0].shape, Shape{3});
}

}  // namespace deepassay
