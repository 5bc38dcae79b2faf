#include "training/edits/variant.hpp"

#include <set>

#include "support/subjects.hpp"

namespace deepassay {

TEST(Variant, ValidationRowsAreTheLastAndAreNeverEdited) {
  const Scratch folder;
  const Subject subject = load_blobs(folder, {{"training", {{"validation_split", 0.25}}}}).subject;
  const Variant variant = Variant::of(subject, {Relabel{3, 1, 75}, NoiseInputs{150, 1}});
  const engine::Training training = variant.training(subject, Stream(1));
  const DataView validation = training.validation.value_or(DataView{});
  EXPECT_EQ(training.data.rows, index_range(0, 150));
  EXPECT_EQ(std::ranges::count(training.data.targets, 1.0F), 0);
  EXPECT_EQ(validation.rows, index_range(150, 200));
  EXPECT_EQ(std::ranges::count(validation.targets, 1.0F), 25);
  EXPECT_TRUE(validation.noise.empty());
  EXPECT_EQ(training.data.data, subject.train()) << "the inputs are shared, not copied";
}

TEST(Variant, RandomChoicesAreRedrawnForEachInstance) {
  const Scratch folder;
  const Subject subject = load_blobs(folder).subject;
  const Variant variant = Variant::of(subject, {DropRows{{.classes = 3}, {10, 20, 30}}});
  const auto rows = [&](std::uint64_t seed) {
    return variant.training(subject, Stream(seed)).data.rows;
  };
  EXPECT_EQ(rows(1).size(), variant.trained_rows(subject));
  EXPECT_EQ(rows(1), rows(1));
  EXPECT_NE(rows(1), rows(2));
}

TEST(Variant, TheDigestCoversEverythingThatTrainingReads) {
  const Scratch folder;
  std::set<std::string> digests;
  const Names different{
      "{}",
      R"({"preprocess": [{"divide": 2}]})",
      R"({"preprocess": [{"multiply": 2}]})",
      R"({"data": {"train": "test.npz"}})",
      R"({"data": {"train": {"path": "train.npz", "y": "flag"}}})",
      R"({"training": {"shuffle": false}})",
      R"({"training": {"clipnorm": 1}})",
      R"({"training": {"optimizer": {"name": "adam", "beta_1": 0.5}}})",
      R"({"training": {"optimizer": {"name": "adam", "amsgrad": true}}})",
      R"({"training": {"optimizer": {"name": "adam", "ema": {"momentum": 0.9}}}})",
      R"({"training": {"optimizer": {"name": "adam", "fixed_decay": 0.1}}})",
      R"({"training": {"optimizer": {"name": "adam", "gradient_accumulation_steps": 2}}})",
      R"({"training": {"optimizer": {"name": "adam", "rate_schedule": {"name": "cosine_decay", "decay_steps": 9}}}})",
      R"({"training": {"loss_weight": 2}})",
      R"({"training": {"loss_reduction": "sum"}})",
      R"({"training": {"loss_before_activation": true}})",
      R"({"model": {"layers": [{"dense": {"units": 3, "activity_regularizer": "l2"}}]}})",
      R"({"model": {"layers": [{"dense": {"units": 3, "kernel_constraint": "non_neg"}}]}})",
      R"({"training": {"validation_data": "test"}})",
      R"({"training": {"validation_data": "test"}, "data": {"test": "train.npz"}})",
      R"({"model": {"layers": [{"dense": 3}]}})"};
  const auto digest = [&](const std::string& changes) {
    return Variant::of(load_blobs(folder, Json::parse(changes)).subject, {}).digest;
  };
  for (const std::string& changes : different) digests.insert(digest(changes));
  EXPECT_EQ(digests.size(), different.size());
  EXPECT_EQ(digest(R"({"metric": "macro_f1", "data": {"test": "train.npz", "more": "test.npz"}})"),
            digest("{}"));
}

TEST(Grouping, BucketsAreQuantilesOrDeepCrimesDeviations) {
  std::vector<float> targets(100);
  std::iota(targets.begin(), targets.end(), 0.0F);
  const auto sizes = [&](std::size_t outputs, bool around_zero) {
    const auto rows = static_cast<std::int64_t>(targets.size() / outputs);
    const DataView data = DataView::of(std::make_shared<Dataset>(
        std::vector<Input>{{Array({rows}, std::vector<float>(rows))}}, targets));
    std::vector<std::size_t> found;
    for (const auto& group : Grouping::of({.outputs = outputs}, data, around_zero).split(data))
      found.push_back(group.size());
    return found;
  };
  EXPECT_THAT(sizes(1, false), ElementsAre(16, 68, 16));
  EXPECT_THAT(sizes(1, true), ElementsAre(0, 29, 71));
  // Each deviation is exactly 1: the ends are in the middle for one target, but +1 is high for two.
  targets = {-1, 1, 1, -1};
  EXPECT_THAT(sizes(1, true), ElementsAre(0, 4, 0));
  EXPECT_THAT(sizes(2, true), ElementsAre(0, 0, 0, 0, 0, 1, 0, 1, 0));
}

}  // namespace deepassay
