// What the saved models of tests/importers cannot show: chance in training, and odd geometry.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <set>

#include "engine/engine.hpp"
#include "model/builder.hpp"
#include "stats/describe.hpp"
#include "support/models.hpp"

namespace deepassay::engine {
namespace {

/// What a layer makes of one sample in a training step. A dense layer after it starts at zero, so
/// one step towards the target 1 at the rate 0.5 leaves that in its kernel.
std::vector<float> in_training(const std::string& type, const Json& fields, const Array& sample,
                               std::uint64_t seed) {
  GraphBuilder builder(Layout::channels_last);
  const std::string changed =
      builder.add("layer", type, {builder.add_input("x", sample.row_shape())}, fields);
  const Json probe{{"units", 1}, {"use_bias", false}, {"kernel_initializer", {{"name", "zeros"}}}};
  Training training{builder.finish(
      builder.add("probe", "dense", {builder.add("row", "flatten", {changed})}, probe))};
  training.recipe.optimizer = optimizer_preset("sgd");
  training.recipe.optimizer.learning_rate = 0.5;
  training.recipe.loss.name = "mean_squared_error";
  training.data =
      DataView::of(std::make_shared<Dataset>(std::vector<Input>{{sample}}, std::vector{1.0F}));
  training.stream = Stream(seed);
  return train(training, {}).weights.at("probe/kernel").to_floats();
}

Array filled(const Shape& shape, const std::function<float(std::size_t)>& value) {
  std::vector<float> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = value(i);
  return {shape, values};
}

Array ramp(const Shape& shape) {
  return filled(shape, [](std::size_t i) { return static_cast<float>(i); });
}

std::set<std::vector<float>> outcomes(const std::string& type, const Json& fields,
                                      const Array& sample) {
  std::set<std::vector<float>> seen;
  for (std::uint64_t seed = 0; seed < 40; ++seed)
    seen.insert(in_training(type, fields, sample, seed));
  return seen;
}

using Rows = std::set<std::vector<float>>;

}  // namespace

TEST(RandomLayers, NoiseHasKerasMoments) {
  Random random(Stream(1));
  const Array normal = filled({1, 40'000}, [&](std::size_t) { return random.normal(); });
  const Array ones = filled({1, 40'000}, [](std::size_t) { return 1.0F; });
  const auto expect_moments = [](const std::vector<float>& found, double mean, double deviation) {
    const std::vector<double> values(found.begin(), found.end());
    EXPECT_NEAR(stats::mean(values), mean, 0.02);
    EXPECT_NEAR(stats::population_deviation(values), deviation, 0.02);
  };
  expect_moments(in_training("gaussian_noise", {{"stddev", 0.3}}, ones, 0), 1, 0.3);
  expect_moments(in_training("gaussian_dropout", {{"rate", 0.2}}, ones, 0), 1, 0.5);
  const std::vector<float> dropped = in_training("alpha_dropout", {{"rate", 0.3}}, normal, 0);
  expect_moments(dropped, 0, 1);
  EXPECT_NE(dropped, normal.to_floats());
}

TEST(RandomLayers, MasksAreSharedWhereTheyShouldBe) {
  const Array ones = filled({1, 2, 2}, [](std::size_t) { return 1.0F; });
  const Rows by_channel{{0, 0, 0, 0}, {2, 0, 2, 0}, {0, 2, 0, 2}, {2, 2, 2, 2}};
  EXPECT_EQ(outcomes("spatial_dropout1d", {{"rate", 0.5}}, ones), by_channel);
  EXPECT_EQ(outcomes("dropout", {{"rate", 0.5}, {"noise_shape", {-1, 1, 2}}}, ones), by_channel);
  const Json identity{{"name", "identity"}};
  const Json cell{{"units", 2},
                  {"return_sequences", true},
                  {"activation", "linear"},
                  {"kernel_initializer", identity}};
  Json dropping = cell;
  dropping.update({{"dropout", 0.5}, {"recurrent_initializer", {{"name", "zeros"}}}});
  EXPECT_EQ(outcomes("simple_rnn", dropping, ones), by_channel);
  dropping = cell;
  dropping.update({{"recurrent_dropout", 0.5}, {"recurrent_initializer", identity}});
  EXPECT_EQ(outcomes("simple_rnn", dropping, ones),
            (Rows{{1, 1, 1, 1}, {1, 1, 3, 1}, {1, 1, 1, 3}, {1, 1, 3, 3}}));
}

TEST(RandomLayers, ImagesAreFlippedCroppedAndMoved) {
  const Array square = ramp({1, 2, 2, 1});
  EXPECT_EQ(outcomes("random_flip", {{"mode", "horizontal"}}, square),
            (Rows{{0, 1, 2, 3}, {1, 0, 3, 2}}));
  EXPECT_EQ(outcomes("random_flip", Json::object(), square).size(), 4U);
  EXPECT_EQ(outcomes("random_crop", {{"height", 1}, {"width", 2}}, square), (Rows{{0, 1}, {2, 3}}));
  // As Keras gives for factors without a range.
  const auto moved = [&](const char* filling) {
    const Json fields{{"height_factor", {0, 0}},
                      {"width_factor", {0.5, 0.5}},
                      {"fill_mode", filling},
                      {"fill_value", 9}};
    return in_training("random_translation", fields, ramp({1, 1, 4, 1}), 0);
  };
  EXPECT_THAT(moved("reflect"), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(moved("wrap"), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(moved("nearest"), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(moved("constant"), ElementsAre(9, 9, 0, 1));
  EXPECT_THAT(in_training("random_rotation", {{"factor", {0.25, 0.25}}}, square, 0),
              ElementsAre(1, 3, 0, 2));
  EXPECT_THAT(in_training("random_zoom", {{"height_factor", {-0.5, -0.5}}}, ramp({1, 1, 4, 1}), 0),
              ElementsAre(0.75, 1.25, 1.75, 2.25));
}

TEST(Initializers, AnLstmStartsWithItsForgetGateOpen) {
  GraphBuilder builder(Layout::channels_last);
  const Graph graph =
      builder.finish(builder.add("cell", "lstm", {builder.add_input("x", {3, 2})}, {{"units", 2}}));
  EXPECT_THAT(initial_weights(graph, Stream(0)).at("cell/bias").to_floats(),
              ElementsAre(0, 0, 1, 1, 0, 0, 0, 0));
}

/// A convolution is linear, so its output and its gradient must give the same product. LibTorch
/// has had faults in odd geometries, which this visits.
RC_GTEST_PROP(Convolutions, GradientsAreTheirAdjoints, ()) {
  const auto small = [](std::int64_t most) { return *rc::gen::inRange<std::int64_t>(1, most + 1); };
  const std::string type = *rc::gen::element<std::string>("conv2d", "depthwise_conv2d",
                                                          "separable_conv2d", "conv2d_transpose");
  const Shape shape{small(2), small(6), small(6), small(4)};
  GraphBuilder builder(*rc::gen::element(Layout::channels_last, Layout::channels_first));
  const Json fields{{"filters", small(3)},
                    {"kernel_size", {small(3), small(3)}},
                    {"strides", {small(3), small(3)}},
                    {"padding", "same"},
                    {"use_bias", false},
                    {"dilation_rate", {small(2), 1}},
                    {"depth_multiplier", small(2)}};
  const Graph graph = builder.finish(builder.add(
      "layer", type, {builder.add_input("x", {shape.begin() + 1, shape.end()})}, fields));
  const Weights weights = initial_weights(graph, Stream(0));
  Random random(Stream(2));
  const std::vector inputs{filled(shape, [&](std::size_t) { return random.normal(); })};
  const Array output = predict(graph, weights, inputs, {});
  const std::vector<float> y = output.to_floats();
  const std::vector<float> x = inputs[0].to_floats();
  const std::vector<float> gradient =
      input_gradients(graph, weights, inputs, output, {})[0].to_floats();
  const double squares = std::inner_product(y.begin(), y.end(), y.begin(), 0.0);
  RC_ASSERT(std::abs(std::inner_product(x.begin(), x.end(), gradient.begin(), 0.0) - squares) <=
            1e-4 * (1 + squares));
  RC_ASSERT(error_between(predict(graph, weights, inputs, {.general_path = true}), output) < 1e-5);
}

TEST(Losses, TheGazeLossIsTheAngleBetweenDirections) {
  const Array none({2, 1}, std::vector<float>(2));
  const DataView targets = DataView::of(std::make_shared<Dataset>(
      std::vector<Input>{{none}}, std::vector{1.5707964F, 0.75F, 1.0707964F, 0.5F}));
  const Outcomes outcomes =
      evaluate_constant(std::vector{1.5707964F, 0.5F}, {2}, {"gaze_angle"}, targets);
  EXPECT_THAT(outcomes.losses, testing::Pointwise(testing::FloatNear(1e-5F), {0.25F, 0.5F}));
}

TEST(Layers, DeclareTheirTraits) {
  const auto layer = [](const char* type, const Json& fields = Json::object()) {
    return Layer{.type = type, .fields = fields};
  };
  for (const char* type : {"dropout", "spatial_dropout2d", "gaussian_noise", "random_flip"})
    EXPECT_TRUE(layer(type).is_stochastic()) << type;
  for (const char* type : {"dense", "center_crop", "lstm", "a_class_of_the_users"})
    EXPECT_FALSE(layer(type).is_stochastic()) << type;
  EXPECT_TRUE(layer("lstm", {{"recurrent_dropout", 0.1}}).is_stochastic());
  EXPECT_TRUE(layer("conv2d_transpose").traits().transposed);
  EXPECT_FALSE(layer("separable_conv2d").traits().transposed);
  EXPECT_FALSE(layer("adaptive_average_pool2d").traits().max_pooling);
  // The outline of a program has Keras' names, and types that the engine lacks.
  EXPECT_TRUE(layer("global_max_pooling1d").traits().global_pooling);
  EXPECT_TRUE(layer("bidirectional").traits().reads_sequences());
  EXPECT_FALSE(layer("conv3d").traits().reads_sequences());
}

}  // namespace deepassay::engine
