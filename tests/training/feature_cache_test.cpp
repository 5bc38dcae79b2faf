#include "training/trainers/feature_cache.hpp"

#include <gmock/gmock.h>

#include <future>

#include "model/builder.hpp"

namespace deepassay {
namespace {

using testing::FloatNear;
using testing::Pointwise;

DataView noisy_images(std::int64_t rows, Stream stream) {
  Random random(stream);
  std::vector<float> x(rows * 6 * 6 * 2);
  std::vector<float> y(rows);
  for (float& value : x) value = random.normal();
  for (float& value : y) value = static_cast<float>(random.below(3));
  return DataView::of(
      std::make_shared<Dataset>(std::vector<Input>{{Array({rows, 6, 6, 2}, x)}}, y));
}

/// A frozen convolution and batch normalisation, and a head with dropout.
engine::Training fine_tuning() {
  GraphBuilder builder(Layout::channels_last);
  std::string x = builder.add_input("x", {6, 6, 2});
  const auto add_frozen = [&](const char* type, const Json& fields) {
    x = builder
            .add({{.name = type,
                   .type = type,
                   .inputs = {x},
                   .fields = fields,
                   .frozen = true,
                   .pretrained = true}})
            .outputs[0];
  };
  add_frozen("conv2d", {{"filters", 5}, {"kernel_size", {3, 3}}});
  add_frozen("batch_norm", Json::object());
  x = builder.add("flatten", "flatten", {x});
  x = builder.add("dropout", "dropout", {x}, {{"rate", 0.2}});
  x = builder.add("head", "dense", {x}, {{"units", 3}});
  engine::Training training{
      .graph = builder.finish(x),
      .recipe = Recipe{optimizer_preset("sgd"), {"sparse_categorical_crossentropy", true}, 3, 8},
      .task = {3, 3},
      .data = noisy_images(100, Stream(1)).select(index_range(5, 90)),
      .validation = noisy_images(9, Stream(2)),
      .earlier_ends = {1}};
  training.start = engine::initial_weights(training.graph, Stream(3));
  std::erase_if(training.start, [](const auto& entry) { return entry.first.starts_with("head"); });
  return training;
}

void expect_same_training(const engine::Trained& found, const engine::Trained& expected) {
  ASSERT_EQ(found.weights.size(), expected.weights.size());
  for (const auto& [name, array] : expected.weights)
    EXPECT_THAT(found.weights.at(name).to_floats(), Pointwise(FloatNear(1e-5F), array.to_floats()));
  EXPECT_NEAR(found.curve.validation_loss.back(), expected.curve.validation_loss.back(), 1e-5);
}

TEST(FeatureCache, TrainingTheHeadGivesWhatTheWholeModelWould) {
  engine::Training training = fine_tuning();
  const std::optional<SplitGraph> split = split_for(training);
  EXPECT_EQ(split ? split->feature_shape() : Shape(), Shape{80});
  FeatureCache cache({});
  // The second round has other weights in the backbone, whose features must not be the first's.
  for (const float factor : {1.0F, -2.0F}) {
    training.start.at("batch_norm/gamma") = Array({5}, std::vector<float>(5, factor));
    auto other =
        std::async(std::launch::async, [&] { return cache.train_together({training})[0]; });
    const engine::Trained found = cache.train_together({training})[0];
    const engine::Trained expected = engine::train(training, {.general_path = true});
    expect_same_training(found, expected);
    expect_same_training(found.earlier.at(0), expected.earlier.at(0));
    EXPECT_EQ(other.get().curve.loss, found.curve.loss);
    const engine::Evaluation model{training.graph, found.weights, training.task,
                                   training.recipe.loss};
    EXPECT_EQ(cache.evaluate(model, training.data).outputs,
              engine::evaluate(model, training.data, {}).outputs);
  }
}

TEST(FeatureCache, TheBackboneRunsWhereverItsOutputOrItsPenaltyCouldMatter) {
  const auto splits_after = [](const auto& change) {
    engine::Training training = fine_tuning();
    change(training);
    return split_for(training).has_value();
  };
  EXPECT_TRUE(splits_after([](engine::Training&) {}));
  EXPECT_FALSE(splits_after([](engine::Training& own) { own.data.noise.emplace_back(); }));
  EXPECT_FALSE(splits_after([](engine::Training& own) { own.graph.layers[0].frozen = false; }));
  EXPECT_FALSE(
      splits_after([](engine::Training& own) { own.graph.layers[0].activity.factors.l2 = 1; }));
}

}  // namespace
}  // namespace deepassay
