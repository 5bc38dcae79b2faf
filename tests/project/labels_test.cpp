// What labels and columns mean, and how `init` finds what a model file was trained on. The models
// are linear and written by hand, so each one's right score is known without running it.
#include "project/sets/labels.hpp"

#include <cmath>

#include "core/random.hpp"
#include "engine/engine.hpp"
#include "formats/image.hpp"
#include "formats/npz.hpp"
#include "formats/yaml.hpp"
#include "importers/own_format.hpp"
#include "project/init/starter.hpp"
#include "project/project.hpp"
#include "support/files.hpp"

namespace deepassay {
namespace {

using Floats = std::vector<float>;
using testing::Contains;

class Labels : public testing::Test {
 protected:
  Project load(const std::string& text) const {
    return make_project(parse_yaml(text, "p"), folder.path(), Purpose::as_data_allow);
  }
  std::string refusal(const std::string& text) const {
    return input_error([&] { load(text); });
  }

  /// Writes m.json: one dense layer, whose kernel has a row for each number of a sample.
  void write_model(const Shape& input, const Floats& kernel, const Floats& bias,
                   const std::string& activation, const std::string& loss = "") const {
    Shape shape = input;
    shape.insert(shape.begin(), 1);
    folder.write("one.npz", to_npz({{"x", Array(shape, Floats(element_count(shape)))},
                                    {"y", Array({1, std::ssize(bias)}, Floats(bias.size()))}}));
    ImportedModel model{
        .graph = load(fmt::format("{{model: [flatten, {{dense: {{units: {}, activation: {}}}}}], "
                                  "task: regression, data: {{train: one.npz, test: one.npz}}}}",
                                  bias.size(), activation))
                     .subject.graph,
        .output_shape = {std::ssize(bias)}};
    model.weights["dense/kernel"] =
        Array({std::ssize(kernel) / std::ssize(bias), std::ssize(bias)}, kernel);
    model.weights["dense/bias"] = Array({std::ssize(bias)}, bias);
    if (!loss.empty()) model.training.loss = Loss{loss};
    save_own_format(model, folder / "m.json");
  }

  /// Writes d.npz and d.csv, whose one-hot rows say which of these labels each has.
  void write_classes(const Floats& labels) const {
    Floats x;
    Floats y;
    std::string table;
    for (std::size_t column = 0; column < labels.size(); ++column)
      table += fmt::format("x{},", column);
    table += "y\n";
    for (std::size_t row = 0; row < 10 * labels.size(); ++row) {
      for (std::size_t column = 0; column < labels.size(); ++column) {
        x.push_back(column == row % labels.size() ? 1 : 0);
        table += fmt::format("{},", x.back());
      }
      y.push_back(labels[row % labels.size()]);
      table += fmt::format("{}\n", y.back());
    }
    folder.write("d.csv", table);
    folder.write("d.npz", to_npz({{"x", Array({std::ssize(y), std::ssize(labels)}, x)},
                                  {"y", Array({std::ssize(y)}, y)}}));
  }

  /// A softmax whose output `outputs[i]` answers to column i.
  void write_classifier(const std::vector<std::size_t>& outputs, std::size_t classes) const {
    Floats kernel(outputs.size() * classes);
    for (std::size_t i = 0; i < outputs.size(); ++i) kernel[(i * classes) + outputs[i]] = 5;
    write_model({std::ssize(outputs)}, kernel, Floats(classes), "softmax");
  }

  /// `init` on a file that is both sets.
  Project start(const std::string& data, StarterRequest request = {}, bool with_model = true) {
    request.train = request.test = {folder / data};
    if (data.ends_with(".csv")) request.label = "y";
    if (with_model) request.model = folder / "m.json";
    started = starter_project(request, folder.path());
    return load(started.text);
  }

  static double score(const Project& project) {
    const Subject& own = project.subject;
    const DataView test = DataView::of(own.test());
    return own.metric.of(
        own.task, test.targets,
        engine::evaluate({own.graph, own.file_weights, own.task, own.recipe.loss}, test, {}));
  }

  Scratch folder;
  StarterProject started;
  Random random{Stream(7)};
};

constexpr const char* on_arrays = "data: {train: d.npz, test: d.npz}\n";

}  // namespace

TEST_F(Labels, TwoNumbersAreTwoClassesForEveryKindOfOutput) {
  for (const Floats& labels : {Floats{-1, 1}, Floats{1, 2}, Floats{2, 4}}) {
    write_classes(labels);
    for (const std::string output : {"softmax", "sigmoid", "tanh", "linear"}) {
      SCOPED_TRACE(fmt::format("{} from {}", output, labels[0]));
      if (output == "softmax") write_classifier({0, 1}, 2);
      // A tanh of 0.3 is on the right side of 0, but not of 0.5.
      if (output != "softmax") write_model({2}, {-0.3F, 0.3F}, {0}, output);
      for (const Project& project :
           {load(std::string("model: m.json\n") + on_arrays), start("d.npz"), start("d.csv")}) {
        EXPECT_EQ(project.subject.task.classes, 2U);
        EXPECT_EQ(score(project), 1);
      }
    }
    EXPECT_THAT(start("d.csv", {}, false).subject.task.class_names,
                ElementsAre(format_number(labels[0]), format_number(labels[1])));
    EXPECT_EQ(started.task, "classification into 2 classes");
  }
}

TEST_F(Labels, ASavedLossSaysWhatASingleOutputMeans) {
  const std::string project = std::string("model: m.json\n") + on_arrays;
  write_classes({-1, 1});
  write_model({2}, {-0.3F, 0.3F}, {0}, "tanh", "hinge");
  EXPECT_EQ(score(load(project)), 1);
  EXPECT_THAT(load(project).stored_sets[1].labels.values.to_floats(), Contains(-1));
  write_model({2}, {-0.3F, 0.3F}, {0}, "tanh", "mean_squared_error");
  EXPECT_EQ(score(load(project)), 1);
  EXPECT_EQ(load(project).subject.recipe.loss.name, "squared_hinge");
  write_model({2}, {-0.3F, 0.3F}, {0}, "linear", "mean_squared_error");
  EXPECT_NEAR(score(load(project)), 0.7, 1e-6);
  EXPECT_THAT(refusal(project + "task: classification"), HasSubstr("'loss: hinge'"));
}

TEST_F(Labels, AnOutputThatEstimatesTheLabelIsNoLogit) {
  write_classes({1, 2});
  write_model({2}, {-0.5, 0.5}, {1.5}, "linear");
  EXPECT_THAT(refusal(std::string("model: m.json\n") + on_arrays), HasSubstr("task: regression"));
  EXPECT_EQ(score(start("d.npz")), 0);
  EXPECT_EQ(started.task, "regression");
}

TEST_F(Labels, LabelsFromOneAreMappedOrNamed) {
  const std::string project = std::string("model: m.json\n") + on_arrays;
  write_classes({1, 2, 3, 4});
  write_classifier({0, 1, 2, 3}, 4);
  EXPECT_EQ(score(load(project)), 1);
  EXPECT_EQ(start("d.npz", {}, false).subject.task.classes, 4U);
  write_classifier({1, 2, 3, 0}, 4);
  EXPECT_THAT(refusal(project), HasSubstr("'classes: [4, 1, 2, 3]'"));
  EXPECT_EQ(score(load(project + "classes: [4, 1, 2, 3]")), 1);
  EXPECT_EQ(score(start("d.npz")), 1);
  write_classes({1, 2, 3, 7});
  write_classifier({0, 1, 2, 4}, 5);
  EXPECT_THAT(refusal(project), HasSubstr("list the labels under 'classes'"));
  EXPECT_EQ(score(load(project + "classes: [1, 2, 3, 5, 7]")), 1);
}

TEST_F(Labels, NumberedClassesFollowTheModelsOrder) {
  write_classes({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  const std::string as_words =
      "model: m.json\ndata: {train: {path: d.csv, label: y, categories: [y]}, test: d.csv}";
  write_classifier({0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 2}, 11);
  EXPECT_EQ(score(load(as_words)), 1);
  EXPECT_EQ(score(start("d.csv")), 1);
  write_classifier({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 11);
  EXPECT_THAT(refusal(as_words), HasSubstr("'classes: [0, 1, 2, 3,"));
}

TEST_F(Labels, DataThatLackAClassKeepTheOthersInPlace) {
  std::string table = "a,b,y\n";
  for (int row = 0; row < 20; ++row) table += "1,0,ant\n0,1,cat\n";
  folder.write("d.csv", table);
  write_classifier({0, 2}, 3);
  EXPECT_THAT(refusal("model: m.json\ndata: {train: {path: d.csv, label: y}, test: d.csv}"),
              HasSubstr("'classes: [ant, output 1, cat]'"));
  EXPECT_EQ(score(start("d.csv")), 1);
}

TEST_F(Labels, RowsOfZerosAndOnesAreSeveralLabelsUnlessARegressionIsAsked) {
  folder.write("d.npz", to_npz({{"x", Array({3, 2}, Floats(6))},
                                {"y", Array({3, 2}, Floats{1, -1, 1, 1, -1, -1})}}));
  write_model({2}, Floats(4), Floats(2), "sigmoid");
  const std::string project = std::string("model: m.json\n") + on_arrays;
  EXPECT_THAT(refusal(project), HasSubstr("multi-label targets: 2 columns of -1 and 1"));
  folder.write("d.npz", to_npz({{"x", Array({3, 2}, Floats(6))},
                                {"y", Array({3, 2}, Floats{1, 0, 1, 1, 0, 0})}}));
  EXPECT_TRUE(load(project).subject.task.is_multilabel);
  EXPECT_EQ(start("d.npz").subject.metric.name, "macro_f1");
  EXPECT_TRUE(start("d.npz", {}, false).subject.task.is_multilabel);
  EXPECT_EQ(score(load(project + "task: regression")), 0.5);
  EXPECT_EQ(score(start("d.npz", {.task = "regression"})), 0.5);
}

TEST_F(Labels, InitFindsTheScalingsAndThePlaceOfOneHotColumns) {
  // Over these rows, `a` runs from 100 to 300, and has the mean 200 and the deviation 50 * sqrt(2).
  std::string table = "colour,a,y\n";
  for (int row = 0; row < 60; ++row) {
    const int a = 100 + (50 * (row % 5));
    table += fmt::format("{},{},{}.5\n", row % 2 == 0 ? "blue" : "red", a, a + (300 * (row % 2)));
  }
  folder.write("d.csv", table);
  write_model({3}, {200, 0, 300}, {100.5}, "linear");
  EXPECT_LT(score(start("d.csv")), 1e-3);
  EXPECT_THAT(started.guesses, Contains(HasSubstr("one-hot columns is guessed as last")));
  EXPECT_THAT(started.guesses, Contains(HasSubstr("guessed as [min_max], which gives rmse")));

  const float deviation = std::sqrt(5000.0F + (150 * 150));
  write_model({3}, {-150 / deviation, 150 / deviation, std::sqrt(5000.0F) / deviation}, {0},
              "linear");
  EXPECT_LT(score(start("d.csv")), 1e-5);
  EXPECT_THAT(started.guesses, Contains(HasSubstr("targets is guessed as standardized")));

  write_model({3}, {0, 150, std::sqrt(5000.0F)}, {350.5}, "linear");
  EXPECT_LT(score(start("d.csv")), 1e-3);
  EXPECT_THAT(started.text, HasSubstr("{standardize: all}"));
}

TEST_F(Labels, InitPrefersFewerMistakesToAModestModel) {
  // The model is far too sure of its few mistakes, and any scaling takes most of its accuracy.
  std::string table = "a,y\n";
  for (int row = 0; row < 200; ++row)
    table += fmt::format("{}.5,{}\n", row < 140 ? 1000 + row : 2000 + row,
                         (row < 70) != (row % 20 == 0) ? 0 : 1);
  folder.write("d.csv", table);
  write_model({1}, {100}, {-107'000}, "sigmoid");
  EXPECT_DOUBLE_EQ(score(start("d.csv")), 0.95);
}

TEST_F(Labels, InitDoesNotSwitchOnNoise) {
  for (int trial = 0; trial < 20; ++trial) {
    std::string table = "colour,a,y\n";
    for (int row = 0; row < 100; ++row) {
      table += fmt::format("{},{},{}\n", random.between(0, 1) < 0.5 ? "blue" : "red",
                           random.between(5, 9), random.between(0, 1) < 0.5 ? "no" : "yes");
    }
    folder.write("d.csv", table);
    Floats kernel(3);
    for (float& weight : kernel) weight = static_cast<float>(random.between(-1, 1));
    write_model({3}, kernel, {0}, "sigmoid");
    start("d.csv");
    EXPECT_THAT(started.text, testing::AllOf(HasSubstr("preprocess: []"), Not(HasSubstr("one_hot")),
                                             Not(HasSubstr("classes:"))));
    EXPECT_THAT(started.guesses, Contains(HasSubstr("constant guess")));
  }
}

TEST_F(Labels, InitScalesTwoInputsThatHideEachOther) {
  Floats a;
  Floats b;
  Floats y;
  for (int row = 0; row < 40; ++row) {
    a.push_back(row % 2 == 0 ? 900 : 1100);
    b.push_back(row % 4 < 2 ? 4000 : 6000);
    y.push_back(((a.back() - 1000) / 100) + ((b.back() - 5000) / 1000) + 0.5F);
  }
  folder.write("d.npz",
               to_npz({{"a", Array({40, 1}, a)}, {"b", Array({40, 1}, b)}, {"y", Array({40}, y)}}));
  const ImportedModel model{
      .graph =
          load("model: {inputs: {a: [1], b: [1]}, layers: [{concatenate: [a, b]}, {dense: 1}]}\n"
               "data: {train: &all {path: d.npz, x: [a, b]}, test: *all}")
              .subject.graph,
      .weights = {{"dense/kernel", Array({2, 1}, Floats{1, 1})},
                  {"dense/bias", Array({1}, Floats{0.5})}},
      .output_shape = {1}};
  save_own_format(model, folder / "m.json");
  EXPECT_LT(score(start("d.npz", {.inputs = {"a", "b"}})), 1e-5);
}

TEST_F(Labels, InitFindsWhereATextIsPadded) {
  std::string table = "text,y\n";
  for (int row = 0; row < 20; ++row) table += "bad,0\ngood,1\n";
  folder.write("d.csv", table);
  const Path words = folder.write("words.json", R"({"bad": 1, "good": 2})");
  // It reads only the first id, which the default for such a vocabulary fills with padding.
  write_model({2}, {10, 0}, {-15}, "sigmoid");
  EXPECT_EQ(score(start("d.csv", {.text = "text", .vocabulary = words})), 1);
  EXPECT_THAT(started.text, HasSubstr("padding: post"));
}

TEST_F(Labels, InitFindsImageNetsScalingForChannelsFirst) {
  constexpr std::size_t sample_size = 75;
  std::vector<std::uint8_t> pixels(40 * sample_size);
  for (std::uint8_t& pixel : pixels) pixel = static_cast<std::uint8_t>(random.between(0, 255));
  // The target is the first pixel's green, as torchvision normalises it.
  Floats y;
  for (std::size_t at = 1; at < pixels.size(); at += sample_size)
    y.push_back(((static_cast<float>(pixels[at]) / 255) - 0.456F) / 0.224F);
  folder.write("d.npz", to_npz({{"x", Array({40, 5, 5, 3}, pixels)}, {"y", Array({40}, y)}}));
  Floats kernel(sample_size);
  kernel[25] = 1;
  write_model({3, 5, 5}, kernel, {0}, "linear");
  EXPECT_LT(score(start("d.npz")), 1e-5);
}

TEST_F(Labels, InitFindsTheResizeMethod) {
  // Only the mean of an image tells its class. Its four middle pixels, which are all that a plain
  // resize to one pixel reads, are noise.
  for (int row = 0; row < 60; ++row) {
    std::vector<std::uint8_t> pixels(256, row % 2 == 0 ? 100 : 150);
    for (const std::size_t middle : {119, 120, 135, 136})
      pixels[middle] = static_cast<std::uint8_t>(random.between(0, 255));
    write_atomically(folder / fmt::format("images/{}/{}.png", row % 2, row),
                     to_png(Array({16, 16, 1}, pixels)));
  }
  write_model({1, 1, 1}, {40}, {-40.0F * 125 / 255}, "sigmoid");
  EXPECT_EQ(score(start("images")), 1);
  EXPECT_THAT(started.text,
              testing::AllOf(HasSubstr("resize: antialias"), HasSubstr("divide: 255")));
}

TEST_F(Labels, IdsAreLeftOutUnlessAskedFor) {
  std::string table = "CUSTOMERID,RowNumber,paid,shop_id,y\n";
  for (int row = 0; row < 30; ++row)
    table += fmt::format("{}-QX,{},{},{},{}\n", row, row, 17 * row, row % 3, row % 2);
  folder.write("d.csv", table);
  const auto with = [](const std::string& model, const std::string& keys) {
    return fmt::format("model: {}\ndata: {{train: {{path: d.csv, label: y{}}}, test: d.csv}}",
                       model, keys);
  };
  const auto last_row = [](const Project& project) {
    const Input& input = project.subject.test()->inputs()[0];
    Floats sample(input.sample_size());
    input.read(29, sample);
    return sample;
  };
  EXPECT_THAT(last_row(load(with("[{dense: 2}]", ""))), ElementsAre(493));
  EXPECT_THAT(last_row(load(with("[{dense: 2}]", ", ids: [shop_id]"))), ElementsAre(493, 2));
  EXPECT_THAT(last_row(load(with("[{dense: 2}]", ", columns: [RowNumber]"))), ElementsAre(29));
  folder.write("x.csv", "id,a\n7,0.5\n8,1.5\n");
  folder.write("y.csv", "id,y\n7,0\n8,1\n");
  const Project apart =
      load("model: [{dense: 2}]\ndata: {train: &all {x: x.csv, y: y.csv}, test: *all}");
  EXPECT_THAT(apart.subject.test()->inputs()[0].values.to_floats(), ElementsAre(0.5, 1.5));
  EXPECT_THAT(apart.subject.test()->targets(), ElementsAre(0, 1));
  write_model({3}, Floats(3), {0}, "sigmoid");
  EXPECT_THAT(refusal(with("m.json", "")), HasSubstr("under 'ids'"));
  EXPECT_THAT(last_row(start("d.csv")), ElementsAre(29, 493, 2));
  EXPECT_THAT(started.guesses, Contains("left out of the inputs, as ids: CUSTOMERID"));
}

TEST_F(Labels, RisingNumbersUnderAnIdsNameAreIds) {
  std::string table = "account_no,paid,y\n";
  for (int row = 0; row < 30; ++row)
    table += fmt::format("{},{},{}\n", 37 * row, 17 * row, row % 2);
  folder.write("d.csv", table);
  const Project project =
      load("model: [{dense: 2}]\ndata: {train: {path: d.csv, label: y}, test: d.csv}");
  EXPECT_EQ(project.subject.test()->inputs()[0].sample_size(), 1U);
  EXPECT_THAT(project.warnings, Contains(HasSubstr("as ids: 'account_no';")));
}

TEST_F(Labels, ASplitOfTheFilesOwnDataIsMarked) {
  write_classes({0, 1});
  write_classifier({0, 1}, 2);
  const auto saw = [&](const std::string& model, const std::string& sets) {
    return load(fmt::format("model: {}\ndata: {{train: d.npz, {}}}", model, sets))
        .file_saw_test_rows;
  };
  EXPECT_TRUE(saw("m.json", "test: {split: 0.2}"));
  EXPECT_FALSE(saw("m.json", "test: {split: 0.2, unseen: true}"));
  EXPECT_FALSE(saw("[{dense: 2}]", "test: {split: 0.2}"));
  EXPECT_FALSE(saw("m.json", "test: d.npz"));
  Floats x(400);
  for (float& value : x) value = static_cast<float>(random.uniform());
  folder.write("d.npz", to_npz({{"x", Array({200, 2}, x)}, {"y", Array({200}, Floats(200))}}));
  EXPECT_TRUE(saw("m.json", "held_out: {split: 0.2}, test: d.npz"));
  started =
      starter_project({.train = {folder / "d.npz"}, .model = folder / "m.json"}, folder.path());
  EXPECT_TRUE(load(started.text).file_saw_test_rows);
  EXPECT_THAT(started.guesses, Contains(HasSubstr("own weights get no test score")));
}

TEST_F(Labels, LinkedFoldersAreReadOnceAndNothingIsDropped) {
  namespace fs = std::filesystem;
  const std::string image = to_png(Array({1, 1, 1}, std::vector<std::uint8_t>{9}));
  for (const char* name : {"set/a/own/1.png", "set/b/1.png", "disk/more/2.png", "disk/more/3.png"})
    write_atomically(folder / name, image);
  fs::create_directory_symlink(folder / "disk/more", folder / "set/a/linked");
  fs::create_directory_symlink("own", folder / "set/a/latest");
  fs::create_directory_symlink(folder / "set/a", folder / "disk/more/back");
  const std::string project = "model: [flatten, {dense: 2}]\ndata: {train: set, test: set}";
  EXPECT_THAT(load(project).subject.train()->targets(), ElementsAre(0, 0, 0, 1));
  fs::create_directory_symlink("..", folder / "set/a/up");
  EXPECT_THAT(refusal(project), HasSubstr("a folder above it"));
  fs::remove(folder / "set/a/up");
  fs::create_directory_symlink("unmounted", folder / "set/c");
  EXPECT_THAT(refusal(project), HasSubstr("set/c: this link leads nowhere"));
  fs::remove(folder / "set/c");
  folder.write("set/b/2.webp", "RIFF");
  EXPECT_THAT(refusal(project), HasSubstr("1 file cannot be read"));
  EXPECT_EQ(
      refusal("model: [flatten, {dense: 2}]\ndata: {train: {path: set, ignore: webp}, test: set}"),
      "no error");
}

TEST_F(Labels, AFolderIsShuffledForAValidationSplitAndItsNumbersAreLabels) {
  const std::string image = to_png(Array({1, 1, 1}, std::vector<std::uint8_t>{9}));
  for (int row = 0; row < 40; ++row)
    write_atomically(folder / fmt::format("set/{}/{}.png", row % 2 == 0 ? 2 : 10, row), image);
  const Project shuffled = load(
      "model: [flatten, {dense: 2}]\ndata: {train: set, test: set}\ntraining: {validation_split: "
      "0.5}");
  const Floats& targets = shuffled.subject.train()->targets();
  EXPECT_THAT(Floats(targets.begin(), targets.begin() + 20), testing::IsSupersetOf({0, 1}));
  folder.write("d.npz",
               to_npz({{"x", Array({2, 1, 1, 1}, Floats(2))}, {"y", Array({2}, Floats{2, 10})}}));
  EXPECT_EQ(load("model: [flatten, {dense: 11}]\ndata: {train: d.npz, test: set}")
                .subject.test()
                ->targets()[0],
            10);
}

TEST_F(Labels, AnInputThatFitsBothLayoutsNeedsTheKey) {
  folder.write("d.npz",
               to_npz({{"x", Array({2, 3, 8, 8}, Floats(384))}, {"y", Array({2}, Floats{0, 1})}}));
  const std::string model =
      std::string(on_arrays) +
      "model:\n  layers: [{conv2d: {filters: 1, kernel_size: 1}}, flatten, {dense: 2}]\n";
  EXPECT_THAT(refusal(model), HasSubstr("'layout: channels_first' for 3 channels"));
  EXPECT_EQ(refusal(model + "  layout: channels_last"), "no error");
}

}  // namespace deepassay
