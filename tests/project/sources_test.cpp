// Where sets come from, and how they are split and preprocessed.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "data/view.hpp"
#include "formats/npy.hpp"
#include "formats/npz.hpp"
#include "formats/yaml.hpp"
#include "project/project.hpp"
#include "project/sections/augment_section.hpp"
#include "project/sections/data_section.hpp"
#include "project/sections/steps.hpp"
#include "project/sets/split.hpp"
#include "support/models.hpp"

namespace deepassay {
namespace {

class Sources : public testing::Test {
 protected:
  std::vector<RawSet> read(const std::string& data) {
    return read_sets(parse_yaml(data, "data"), folder.path(), warnings);
  }
  std::string refusal(const std::string& data) {
    return input_error([&] { read(data); });
  }
  void copy(const std::string& sample, const std::string& name) const {
    write_atomically(folder / name, content_of(media / sample));
  }

  /// All samples of the set's first input, after these steps.
  Array preprocessed(const RawSet& set, const std::string& steps) const {
    const Setting listed = parse_yaml("[" + steps + "]", "steps");
    const Pipeline pipeline = Pipeline::of(&listed, set, 0, media);
    const Input input = pipeline.apply(set, 0);
    std::vector<float> values(input.rows() * input.sample_size());
    for (std::size_t row = 0; row < input.rows(); ++row)
      input.read(row, std::span(values).subspan(row * input.sample_size(), input.sample_size()));
    Shape shape = pipeline.shape;
    if (input.rows() > 1) shape.insert(shape.begin(), static_cast<std::int64_t>(input.rows()));
    return {shape, values};
  }

  Scratch folder;
  Path media = unpack_media(folder);
  std::map<std::string, Array> expected = read_arrays(media / "expected.npz");
  Names warnings;
};

RawSet labelled(const std::vector<float>& labels) {
  const Array values({std::ssize(labels)}, labels);
  return {.inputs = std::vector{SourcedArray{values}}, .labels = SourcedArray{values}};
}

}  // namespace

TEST_F(Sources, StepsMatchTensorFlowPillowAndNumPy) {
  RawSet set = labelled({0});
  set.inputs[0].values = expected.at("pixels").reshaped({1, 9, 12, 3});
  std::size_t compared = 0;
  for (const auto& [steps, values] : expected) {
    if (steps.find('{') == std::string::npos) continue;
    // OpenCV, which we follow, rounds the factors of U and V to three digits.
    const double tolerance = steps == "{color: yuv}" ? 4e-3 : 1e-4;
    EXPECT_LT(error_between(preprocessed(set, steps), values), tolerance) << steps;
    ++compared;
  }
  EXPECT_EQ(compared, 13U);
}

TEST_F(Sources, TokenizingMatchesKerasTwoTokenizers) {
  const RawSet set =
      read("{train: {path: media/texts.csv, text: text, label: label}, test: media/texts.csv}")[1];
  std::size_t compared = 0;
  for (const auto& [name, ids] : expected) {
    if (!name.starts_with("tokenize ")) continue;
    EXPECT_EQ(preprocessed(set, "{tokenize: {length: 9, " + name.substr(9) + "}}").to_floats(),
              ids.to_floats())
        << name;
    ++compared;
  }
  EXPECT_EQ(compared, 5U);
  // The numbering of keras.datasets.imdb: "the" is 1 in the index and "plot" 5.
  const std::vector<float> ids = preprocessed(set,
                                              "{tokenize: {length: 5, vocabulary: index.json, "
                                              "offset: 3, start: 1, unknown: 2, words: 6}}")
                                     .to_floats();
  EXPECT_THAT(std::vector(ids.begin() + 10, ids.begin() + 15), ElementsAre(1, 4, 4, 4, 2));
}

TEST_F(Sources, AFolderForEachClass) {
  copy("L.png", "train/cat/a.PNG");
  copy("RGB.jpg", "train/cat/more/b.jpeg");
  copy("RGB.png", "train/ant/c.png");
  copy("L.png", "test/cat/d.png");
  folder.write("train/ant/.DS_Store", "x");
  folder.write("train/ant/notes.txt", "x");
  const std::vector<RawSet> sets = read("{train: train, test: test}");
  EXPECT_THAT(sets[0].class_names, ElementsAre("ant", "cat"));
  EXPECT_THAT(sets[0].labels.values.to_floats(), ElementsAre(0, 1, 1));
  EXPECT_THAT(sets[1].labels.values.to_floats(), ElementsAre(1));
  EXPECT_EQ(sets[0].inputs[0].values.select(std::vector<std::size_t>{0}).bytes(),
            expected.at("pixels").bytes());
  EXPECT_THAT(sets[1].inputs[0].values.shape(), ElementsAre(1, 9, 12, 3));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'notes.txt'")));
  EXPECT_THAT(read("{train: {path: train, size: [4, 5], color: gray}, test: test}")[1]
                  .inputs[0]
                  .values.shape(),
              ElementsAre(1, 4, 5, 1));
  copy("L.png", "test/cats/e.png");
  EXPECT_THAT(refusal("{train: train, test: test}"), HasSubstr("did you mean 'cat'"));
  folder.write("train/ant/broken.png", "text");
  EXPECT_THAT(refusal("{train: train, test: test}"),
              HasSubstr("broken.png: it is not a PNG, JPEG"));
}

TEST_F(Sources, ClipsArePaddedOrCut) {
  copy("16.wav", "clips/a/1.wav");
  copy("8.wav", "clips/b/2.wav");
  const std::vector<float> samples =
      read("{train: {path: clips, length: 32}, test: clips}")[1].inputs[0].values.to_floats();
  ASSERT_EQ(samples.size(), 64U);
  EXPECT_EQ(samples[29], expected.at("16.wav").to_floats()[29]);
  EXPECT_EQ(samples[30], 0);
  std::string faster = content_of(media / "16.wav");
  faster[25] = 0x3E;
  folder.write("clips/b/3.wav", faster);
  EXPECT_THAT(refusal("{train: clips, test: clips}"), HasSubstr("resample it"));
}

TEST_F(Sources, ATableNamesFilesByAnotherMachinesPaths) {
  copy("RGB.png", "log/IMG/a.png");
  copy("P.png", "log/IMG/b.png");
  folder.write("log/log.csv",
               "C:\\Users\\x\\IMG\\a.png, IMG/b.png,0.5\n/home/y/IMG/b.png,IMG/a.png,-1\n");
  const RawSet set = read(
      "{train: {path: log/log.csv, header: false, files: 0, label: 2, views: {1: 0.25}}, test: "
      "log/log.csv}")[0];
  EXPECT_THAT(set.labels.values.to_floats(), ElementsAre(0.5, -1));
  EXPECT_TRUE(set.inputs[0].values.bytes().starts_with(expected.at("pixels").bytes()));
  EXPECT_TRUE(set.views.at(0).values.bytes().ends_with(expected.at("pixels").bytes()));
  folder.write("log/log.csv", "IMG/a.png,0\nIMG/gone.png,1\n");
  EXPECT_THAT(
      refusal(
          "{train: {path: log/log.csv, header: false, files: 0, label: 1}, test: {split: 0.5}}"),
      HasSubstr("'gone.png', which is not in"));
}

TEST_F(Sources, KerasArchivesAndHdf5NeedNoNames) {
  const Array two({2}, std::vector<float>{0, 1});
  const Array three({3}, std::vector<float>{0, 1, 1});
  folder.write("all.npz",
               to_npz({{"x_train", three}, {"y_train", three}, {"X_test", two}, {"y_test", two}}));
  const std::vector<RawSet> sets =
      read("{train: all.npz, test: all.npz, more: {path: media/arrays.h5, x: plain, y: packed}}");
  EXPECT_THAT((std::vector{sets[0].rows(), sets[1].rows(), sets[2].rows()}), ElementsAre(3, 2, 4));
  folder.write("batch", "\x80\x02}q");
  EXPECT_THAT(refusal("{train: batch, test: batch}"), HasSubstr("pickle, which is never loaded"));
}

TEST_F(Sources, CategoriesAsIdsFeedSeveralInputs) {
  folder.write("r.csv", "user,film,stars\n10,b,1\n9,a,2\n10,a,3\n");
  folder.write("t.csv", "film,stars,user\nc,1,9\nb,1,10\n");
  const std::string keys =
      "path: r.csv, x: [user, film], categories: [user], encode: ids, label: stars";
  const std::vector<RawSet> sets = read("{train: {" + keys + "}, test: t.csv}");
  EXPECT_THAT(sets[0].inputs[0].values.to_floats(), ElementsAre(1, 0, 1));
  EXPECT_THAT(sets[1].inputs[1].values.to_floats(), ElementsAre(2, 1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("read as id 2")));
  EXPECT_THAT(read("{train: {" + keys + ", order: appearance}, test: t.csv}")[0]
                  .inputs[0]
                  .values.to_floats(),
              ElementsAre(0, 1, 0));
}

TEST_F(Sources, GapsAreRefusedDroppedOrFilledFromTheTrainingRows) {
  folder.write("g.csv", "y,kind,size\n0,,1\n1,red,#N/A\n,blue,50\n1,blue,3\n0,red,\n0,red,100\n");
  const auto with = [](const std::string& keys) {
    return "{train: {path: g.csv, label: y" + keys + "}, test: {split: 0.3, method: last}}";
  };
  EXPECT_THAT(refusal(with("")), HasSubstr("line 2, column 'kind': the value is missing"));
  EXPECT_THAT(read(with(", missing: drop"))[0].inputs[0].values.to_floats(),
              ElementsAre(1, 0, 3, 0, 1, 100));
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("4 rows with missing values left out, first line 2")));
  EXPECT_THAT(read(with(", missing: mean"))[1].inputs[0].values.to_floats(),
              ElementsAre(0, 0, 1, 0, 1, 2, 1, 0, 3, 0, 1, 2, 0, 1, 100));
}

TEST_F(Sources, ATestSetNeverSilentlyRepeatsTheTrainingSet) {
  const Array two({2}, std::vector<float>{0, 1});
  const Array three({3}, std::vector<float>{0, 1, 1});
  folder.write("all.npz", to_npz({{"x", three}, {"y", three}, {"x_test", two}, {"y_test", two}}));
  EXPECT_EQ(read("{train: all.npz, test: all.npz}")[1].rows(), 2U);
  copy("L.png", "pictures/a.png");
  folder.write("list.csv", "file,y\na.png,0\na.png,1\n");
  EXPECT_THAT(
      refusal("{train: {path: list.csv, files: file, folder: pictures, label: y}, test: list.csv}"),
      HasSubstr("give this one its own"));
  folder.write("cifar/train.bin", std::string(3073, '\0'));
  folder.write("cifar/test.bin", std::string(3073, '\0'));
  EXPECT_THAT(refusal("{train: cifar, test: cifar, validation: cifar}"),
              HasSubstr("split: FRACTION"));
}

TEST_F(Sources, NumbersAsClassNamesAreNotTakenForIndices) {
  copy("L.png", "digits/2/a.png");
  copy("L.png", "digits/10/a.png");
  folder.write("one.npz", to_npz({{"x", Array({1, 9, 12}, std::vector<float>(108))},
                                  {"y", Array({1}, std::vector{0.0F})}}));
  const Setting project =
      parse_yaml("{model: [flatten, {dense: 2}], data: {train: digits, test: one.npz}}", "p");
  EXPECT_THAT(input_error([&] { make_project(project, folder.path()); }),
              HasSubstr("order of words ('10, 2')"));
}

TEST_F(Sources, AProbabilityBehindFlattenIsNoLogit) {
  const Array flags({2}, std::vector<float>{0, 1});
  folder.write("flags.npz", to_npz({{"x", flags}, {"y", flags}}));
  const auto threshold = [&](const std::string& function) {
    const std::string model = "[{dense: {units: 1, activation: " + function + "}}, flatten]";
    return make_project(parse_yaml("{task: classification, model: " + model +
                                       ", data: {train: flags.npz, test: flags.npz}}",
                                   "p"),
                        folder.path())
        .subject.task.threshold;
  };
  EXPECT_EQ(threshold("sigmoid"), 0.5);
  EXPECT_EQ(threshold("linear"), 0);
}

TEST(Tokenizer, AWideMarkDoesNotCutLettersThatShareItsBytes) {
  Tokenizer tokenizer = Tokenizer::legacy();
  tokenizer.punctuation = "“”";
  EXPECT_THAT(tokenizer.split("“мир”да"), ElementsAre("мир", "да"));
}

RC_GTEST_PROP(Split, PartsAreDisjointCompleteAndStratified, ()) {
  const auto classes = *rc::gen::container<std::vector<int>>(
      *rc::gen::inRange<std::size_t>(20, 200), rc::gen::inRange(0, 4));
  const std::string method =
      *rc::gen::element<std::string>("stratified", "random", "last", "stretches");
  RawSet train = labelled({classes.begin(), classes.end()});
  const RawSet test =
      split_off(parse_yaml("{split: 0.25, method: " + method + "}", "test"), classes.size(), train);
  std::set<std::size_t> rows(train.picked.begin(), train.picked.end());
  rows.insert(test.picked.begin(), test.picked.end());
  RC_ASSERT(rows.size() == classes.size());
  RC_ASSERT(train.rows() + test.rows() == classes.size());
  const std::vector<float> labels = test.labels.values.to_floats();
  for (std::size_t i = 0; i < labels.size(); ++i)
    RC_ASSERT(static_cast<int>(labels[i]) == classes[test.picked[i]]);
  for (int label = 0; label < 4 && method == "stratified"; ++label) {
    const auto due = static_cast<double>(std::ranges::count(classes, label) * labels.size()) /
                     static_cast<double>(classes.size());
    RC_ASSERT(std::abs(static_cast<double>(std::ranges::count(labels, static_cast<float>(label))) -
                       due) <= 1);
  }
}

/// A bright pixel tells what was done to the image.
TEST_F(Sources, AugmentationChangesImageAndTargetTogether) {
  const auto images = [](std::uint8_t value) {
    std::vector<std::uint8_t> pixels(21);
    pixels[14] = value;
    return Array({1, 1, 21, 1}, pixels);
  };
  RawSet set = labelled({0.5});
  set.inputs[0].values = images(200);
  set.views = {{images(100), 0.25}};
  const Setting section = parse_yaml(
      "{probability: 0.6, steps: [swap_view, {mirror: {target_factor: -1}}, {shift: {columns: 3, "
      "target_per_column: 0.01}}]}",
      "augment");
  DataView view = DataView::of(
      std::make_shared<Dataset>(std::vector<Input>{{set.inputs[0].values}}, std::vector{0.5F}));
  view.augmentation = read_augmentation(section, set, {}, folder.path(), warnings);
  std::vector<float> image(21);
  std::vector<float> target(1);
  std::set<float> targets;
  int untouched = 0;
  for (std::uint64_t step = 0; step < 1000; ++step) {
    view.gather(0, std::vector<std::size_t>{0}, image, Stream(step));
    view.read_target(0, target, Stream(step));
    const auto place = static_cast<float>(std::ranges::max_element(image) - image.begin());
    const float angle = std::ranges::max(image) == 100 ? 0.75F : 0.5F;
    EXPECT_NEAR(target[0], place > 10 ? angle + ((place - 14) / 100) : ((place - 6) / 100) - angle,
                1e-6);
    targets.insert(target[0]);
    untouched += target[0] == 0.5 ? 1 : 0;
  }
  EXPECT_EQ(targets.size(), 2U * 2 * 7);
  EXPECT_NEAR(untouched, 400 + (600.0 / 28), 50);
  view.gather(0, std::vector<std::size_t>{0}, image);
  EXPECT_EQ(image[14], 200);
  EXPECT_THAT(
      input_error([&] { read_augmentation(section, set, {2, 2}, folder.path(), warnings); }),
      HasSubstr("task: regression"));
}

TEST_F(Sources, LightingAndNoiseHaveTheirStatedSizes) {
  const auto augmented = [&](const Array& values, const std::string& step) {
    RawSet set = labelled({0});
    set.inputs[0].values = values;
    std::vector<float> sample = values.to_floats();
    read_augmentation(parse_yaml("[" + step + "]", "augment"), set, {}, folder.path(), warnings)
        ->apply(Stream(1), 0, sample, {});
    return sample;
  };
  std::vector<std::uint8_t> row;
  for (int i = 0; i < 100; ++i) row.insert(row.end(), {250, 200, 100});
  const Array image({1, 1, 100, 3}, row);
  EXPECT_FLOAT_EQ(augmented(image, "{brightness: [1.5, 1.5]}")[1], 204);
  const Array deep({1, 1, 1, 3}, std::vector<std::uint16_t>{40000, 20000, 100});
  EXPECT_FLOAT_EQ(augmented(deep, "{brightness: [1.5, 1.5]}")[0], 60000);
  // Python's colorsys gives these for half the lightness.
  const std::vector<float> shaded = augmented(image, "{shadow: [0.5, 0.5]}");
  const std::size_t dark = shaded[0] < 250 ? 0 : 297;
  EXPECT_THAT(std::vector(&shaded[dark], &shaded[dark + 2] + 1),
              testing::Pointwise(testing::FloatNear(0.01F), {169.53F, 114.84F, 5.47F}));
  EXPECT_EQ(shaded[297 - dark], 250);
  copy("16.wav", "noise/hum.wav");
  EXPECT_FLOAT_EQ(std::ranges::max(augmented(Array({1, 30}, std::vector(30, 0.5F)),
                                             "{mix_noise: {folder: noise}}")),
                  0.75);
}

}  // namespace deepassay
