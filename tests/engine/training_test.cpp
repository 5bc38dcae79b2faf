#include <rapidcheck.h>

#include <cmath>

#include "engine/engine.hpp"
#include "formats/yaml.hpp"
#include "model/plateau.hpp"
#include "project/sections/model_section.hpp"
#include "stats/describe.hpp"
#include "support/files.hpp"
#include "support/gpu.hpp"

namespace deepassay::engine {
namespace {

Graph graph_of(const std::string& yaml) {
  return read_listed_model(parse_yaml(yaml, "model"), ModelRequest().samples);
}

DataView random_data(const Shape& sample, std::int64_t rows, std::uint64_t seed) {
  Random random{Stream(seed)};
  std::vector<float> x(rows * element_count(sample));
  std::vector<float> y(rows);
  for (float& value : x) value = random.normal();
  for (float& value : y) value = random.normal();
  Shape shape = sample;
  shape.insert(shape.begin(), rows);
  return DataView::of(std::make_shared<Dataset>(std::vector<Input>{{Array(shape, x)}}, y));
}

Training regression(const std::string& model, std::int64_t rows = 6) {
  const Graph graph = graph_of(model);
  return {.graph = graph,
          .recipe = {optimizer_preset("sgd"), {"huber_loss"}, 2, rows},
          .data = random_data(graph.inputs[0].shape, rows, 1)};
}

double distance(const Trained& left, const Trained& right) {
  double largest = left.weights.empty() ? HUGE_VAL : 0;
  for (const auto& [name, array] : left.weights) {
    for (std::size_t i = 0; i < array.size(); ++i) {
      largest = std::max<double>(
          largest, std::abs(array.values<float>()[i] - right.weights.at(name).values<float>()[i]));
    }
  }
  return largest;
}

int between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

}  // namespace

TEST(Training, CpuKernelsAgreeWithLibTorchOnAnyGeometry) {
  EXPECT_TRUE(rc::check([] {
    const auto padding = [] { return between(0, 1) == 0 ? "same" : "valid"; };
    const Training training = regression(
        fmt::format("{{input: [{}, {}, {}], layers: [{{conv2d: {{filters: {}, kernel_size: 1}}}},"
                    "{{conv2d: {{filters: {}, kernel_size: [{}, {}], strides: [{}, 1], padding: "
                    "{}, use_bias: {}, activation: relu}}}},"
                    "{{max_pool2d: {{pool_size: [{}, 2], strides: [{}, 2], padding: {}}}}}, "
                    "flatten, {{dense: 1}}]}}",
                    between(12, 15), between(12, 15), between(1, 3), between(1, 10), between(1, 18),
                    between(1, 5), between(1, 5), between(1, 2), padding(), between(0, 1) == 0,
                    between(2, 3), between(2, 3), padding()),
        between(1, 3));
    RC_ASSERT(distance(train(training, {}), train(training, {.general_path = true})) < 2e-6);
  }));
}

TEST(Training, DenseChainsAgreeWithAutograd) {
  EXPECT_TRUE(rc::check([] {
    std::string layers;
    for (int depth = between(0, 3); depth > 0; --depth) {
      layers += fmt::format(
          "{{dense: {{units: {}, activation: relu, use_bias: {}, kernel_regularizer: l1_l2}}}}, ",
          between(1, 9), between(0, 1) == 0);
    }
    Training training =
        regression("{input: [2, 3], layers: [flatten, " + layers + "{dense: 1}]}", between(1, 9));
    training.activation_budget = between(1, 500);
    if (between(0, 1) == 0) training.recipe.clipping = {"global_clipnorm", 0.1};
    RC_ASSERT(distance(train(training, {}), train(training, {.general_path = true})) < 2e-6);
  }));
}

TEST(Training, SurvivesTheGeometriesThatTripLibTorch) {
  // A strided 1 x 1 kernel over few channels, and a single filter on a batch of one.
  for (const auto& [layer, rows] : {std::pair{"filters: 5, kernel_size: 1, strides: [2, 1]", 2},
                                    {"filters: 1, kernel_size: [1, 2]", 1}}) {
    const Training training = regression(
        fmt::format("{{input: [12, 12, 3], layers: [{{conv2d: {{{}}}}}, flatten, {{dense: 1}}]}}",
                    layer),
        rows);
    for (int repeat = 0; repeat < 20; ++repeat) {
      ASSERT_LT(distance(train(training, {}), train(training, {.general_path = true})), 2e-6);
    }
  }
}

TEST(Training, ABatchRunInPartsLearnsTheSame) {
  Training whole = regression(
      "{input: [5], layers: [{dense: {units: 9, activation: tanh, kernel_regularizer: l2}},"
      "{dropout: 0.5}, {dense: 1}]}",
      50);
  whole.recipe.clipping = {"clipnorm", 0.1};
  Training parts = whole;
  parts.activation_budget = 250;
  const double difference = distance(train(whole, {}), train(parts, {}));
  EXPECT_LT(difference, 1e-6);
  EXPECT_GT(difference, 0) << "the sums should at least round differently";
}

TEST(Training, ActivityPenaltiesAreTheSameInParts) {
  const Training whole = regression(
      "{input: [5], layers: [{dense: {units: 9, activity_regularizer: {l2: 0.1}}},"
      "{dense: {units: 1, activity_regularizer: {l1: 0.01, reduction: sum}}}]}",
      50);
  Training parts = whole;
  parts.activation_budget = 250;
  EXPECT_LT(distance(train(whole, {}), train(parts, {})), 1e-6);
}

TEST(Training, AStackStepsAsideForWhatItLacks) {
  const auto width = [](const std::string& options, double average_momentum) {
    Training training = regression("{input: [5], layers: [{dense: {units: 1, " + options + "}}]}");
    training.replicate = 0;
    training.recipe.optimizer.ema.momentum = average_momentum;
    return stack_width(training, {.gpu_path = true});
  };
  EXPECT_GT(width("", 0), 1U);
  EXPECT_EQ(width("", 0.9), 1U);
  EXPECT_EQ(width("kernel_constraint: unit_norm", 0), 1U);
  EXPECT_EQ(width("activity_regularizer: l2", 0), 1U);
}

TEST(Training, BatchNormalisationSeesTheWholeBatchWhateverTheBudget) {
  const Training whole = regression("{input: [2], layers: [{batch_norm: 0.5}, {dense: 1}]}", 400);
  Training tight = whole;
  tight.activation_budget = 20;
  EXPECT_EQ(distance(train(whole, {}), train(tight, {})), 0);
}

TEST(Training, ALargeBatchIsNormalisedByItsOwnVariance) {
  // Each row is constant, so only the whole batch has a variance. Its activations take 144 MB.
  Training training = regression(
      "{input: [1], layers: [{repeat_vector: 9000000}, {batch_norm: 0}, global_max_pool1d]}", 2);
  training.recipe.epochs = 1;
  training.data = DataView::of(std::make_shared<Dataset>(
      std::vector<Input>{{Array({2, 1}, std::vector<float>{-2, 2})}}, std::vector<float>{0, 0}));
  EXPECT_NEAR(train(training, {}).weights.at("batch_norm/moving_variance").values<float>()[0], 4,
              0.2);
}

TEST(Training, ABatchThatCannotFitIsRefusedAndNotSplit) {
  const Training training = regression(
      "{input: [1], layers: [{repeat_vector: 100000000}, batch_norm, global_max_pool1d]}", 100'000);
  EXPECT_THAT(input_error([&] { train(training, {}); }), HasSubstr("lower 'batch_size'"));
}

TEST(Training, ChannelsFirstLearnsWhatChannelsLastDoes) {
  const std::string layers =
      "layers: [{conv2d: {filters: 4, kernel_size: [2, 3], padding: same, activation: relu}},"
      "max_pool2d, batch_norm, {average_pool2d: 1}, global_max_pool2d, {dense: 1}]}";
  EXPECT_LT(distance(train(regression("{input: [6, 5, 1], " + layers), {}),
                     train(regression("{input: [1, 6, 5], layout: channels_first, " + layers), {})),
            1e-5);
}

TEST(Training, DropoutDropsItsRateAndScalesTheRest) {
  // With inputs of 1, a zero kernel and targets of 1, one step moves each weight by its mask.
  constexpr std::int64_t width = 20'000;
  Training training = regression(
      "{input: [20000], layers: [{dropout: 0.2}, {dense: {units: 1, kernel_initializer: zeros}}]}",
      1);
  training.data = DataView::of(std::make_shared<Dataset>(
      std::vector<Input>{{Array({1, width}, std::vector<float>(width, 1))}},
      std::vector<float>{1}));
  training.recipe.epochs = 1;
  training.recipe.optimizer.learning_rate = 1;
  const Weights weights = train(training, {}).weights;
  const std::vector<float> mask = weights.at("dense/kernel").to_floats();
  const auto dropped = std::ranges::count(mask, 0.0F);
  EXPECT_NEAR(static_cast<double>(dropped) / width, 0.2, 0.01);
  EXPECT_EQ(std::ranges::count(mask, 1.25F), width - dropped);
  const Outcomes outcomes =
      evaluate({training.graph, weights, training.task, training.recipe.loss}, training.data, {});
  EXPECT_FLOAT_EQ(outcomes.outputs[0], 1 + (1.25F * static_cast<float>(width - dropped)))
      << "none in inference";
}

TEST(Training, DependsOnItsStreamAlone) {
  Training training = regression("{input: [5], layers: [{dense: 9}, {dropout: 0.5}, {dense: 1}]}");
  const Trained first = train(training, {});
  EXPECT_EQ(distance(first, train(training, {})), 0);
  training.stream = Stream(1);
  EXPECT_GT(distance(first, train(training, {})), 0.1);
}

TEST(Training, RepeatsOnCudaAndFollowsTheCpu) {
  if (!has_gpu) GTEST_SKIP() << "no CUDA device";
  const Training training = regression(
      "{input: [12, 12, 3], layers: [{conv2d: {filters: 8, kernel_size: 3}}, batch_norm, "
      "{max_pool2d: 2}, flatten, {dropout: 0.5}, {dense: 1}]}",
      256);
  const Trained first = train(training, {.cuda = true});
  EXPECT_EQ(distance(first, train(training, {.cuda = true})), 0);
  EXPECT_LT(distance(first, train(training, {})), 1e-5);
}

namespace {

/// One bias that plain descent moves by the rate in each step.
Training sliding_bias(std::int64_t rows, std::int64_t batch, std::int64_t epochs) {
  const Array zeros({rows, 1}, std::vector<float>(rows));
  return {.graph = graph_of("{input: [1], layers: [{dense: 1}]}"),
          .recipe = {{"sgd", 1, optimizer_preset("sgd").settings},
                     {"mean_absolute_error"},
                     epochs,
                     batch},
          .data = DataView::of(std::make_shared<Dataset>(std::vector<Input>{{zeros}},
                                                         std::vector<float>(rows, 1e3)))};
}

float bias_after(const Training& training) {
  return train(training, {}).weights.at("dense/bias").to_floats()[0];
}

}  // namespace

TEST(Training, ReadsTheScheduleAtEachStep) {
  Training training = sliding_bias(5, 2, 2);
  training.recipe.schedule = {{{0, 0}, {1, 3}, {1, 10}}};
  EXPECT_FLOAT_EQ(bias_after(training), 0 + 1 + 2 + (3 * 10));
  training.recipe.drop_last = true;
  EXPECT_FLOAT_EQ(bias_after(training), 0 + 1.5 + (2 * 10));
}

TEST(Training, LowersTheRateOnAPlateauAsKerasDoes) {
  Training training = sliding_bias(2, 2, 9);
  training.recipe.plateau = {"loss", 2, 100, 0.5, 2, 0.2};
  // The rates of Keras 3.15's ReduceLROnPlateau with these settings.
  EXPECT_FLOAT_EQ(bias_after(training), (3 * 1) + (3 * 0.5) + (3 * 0.25));
}

TEST(Training, LowersTheRateOnAPlateauAsPyTorchDoes) {
  const std::vector values{1.0, 0.8, 0.79, 0.81, 0.78, 0.5, 0.6,
                           0.6, 0.6, 0.6,  0.49, 0.7,  0.7, 0.7};
  const auto factors = [&](Plateau plateau) {
    plateau.like_pytorch = true;
    PlateauScheduler scheduler(plateau, 1);
    std::vector<double> found;
    for (const double value : values) {
      scheduler.step(value);
      found.push_back(scheduler.factor());
    }
    return found;
  };
  // These are the rates of PyTorch 2.10's ReduceLROnPlateau with the same settings.
  EXPECT_THAT(factors({.monitor = "loss",
                       .patience = 1,
                       .min_delta = 0.05,
                       .factor = 0.5,
                       .is_relative = true}),
              testing::ElementsAre(1, 1, 1, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.125, 0.125, 0.0625,
                                   0.0625, 0.03125));
  EXPECT_THAT(factors({"loss", 0, 0.05, 0.5, 2, 0.1}),
              testing::ElementsAre(1, 1, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.125, 0.125, 0.125,
                                   0.1, 0.1));
  EXPECT_THAT(factors({.monitor = "val_accuracy",
                       .patience = 2,
                       .min_delta = 0.2,
                       .factor = 0.5,
                       .cooldown = 1,
                       .is_relative = true}),
              testing::ElementsAre(1, 1, 1, 0.5, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25, 0.125,
                                   0.125, 0.125));

  // The loss falls by far less than the threshold, so only the first epoch improves.
  Training training = sliding_bias(2, 2, 6);
  training.recipe.plateau = {"loss", 1, 100, 0.5, 0, 0, true};
  EXPECT_FLOAT_EQ(bias_after(training), (3 * 1) + (2 * 0.5) + 0.25);
}

TEST(Training, AccumulationKnowsWhereEpochsEnd) {
  // Each of an epoch's 5 batches moves the bias by a half, once an update takes it.
  const auto moved = [](const char* remainder, std::int64_t epochs) {
    Training training = sliding_bias(5, 1, epochs);
    training.recipe.accumulation = {2, remainder};
    return bias_after(training);
  };
  EXPECT_FLOAT_EQ(moved("update", 3), 7.5);
  EXPECT_FLOAT_EQ(moved("drop", 3), 6);
  EXPECT_FLOAT_EQ(moved("carry", 2), 4.5);
  EXPECT_FLOAT_EQ(moved("continue", 2), 5);
  EXPECT_FLOAT_EQ(moved("continue", 3), 7);
}

TEST(Training, KeepsTheWeightsOfTheBestEpoch) {
  // The bias is the number of epochs, so the second and the third are equally near to the target.
  Training training = sliding_bias(2, 2, 5);
  training.validation = DataView::of(std::make_shared<Dataset>(
      std::vector<Input>{{Array({1, 1}, std::vector<float>(1))}}, std::vector{2.5F}));
  training.recipe.checkpoint = {"val_loss"};
  EXPECT_FLOAT_EQ(bias_after(training), 2);
  training.recipe.checkpoint.prefers_later = true;
  EXPECT_FLOAT_EQ(bias_after(training), 3);
}

TEST(Training, ASamplerDrawsClassesByTheirWeights) {
  std::vector<float> labels(1000);
  std::fill_n(labels.begin(), 100, 1);
  Training training{.graph = graph_of("{input: [1], layers: [{dense: 1}]}"),
                    .recipe = {{"sgd", 1, optimizer_preset("sgd").settings},
                               {"binary_crossentropy", true},
                               60,
                               4000},
                    .task = {1, 2},
                    .data = DataView::of(std::make_shared<Dataset>(
                        std::vector<Input>{{Array({1000, 1}, std::vector<float>(1000))}}, labels))};
  training.recipe.weighting = {.sampler = {1, 27}, .sampled_share = 4};
  EXPECT_NEAR(bias_after(training), std::log(3), 0.1);
  training.recipe.weighting = {.class_weights = {1, 27}, .weighted_mean = true};
  EXPECT_NEAR(bias_after(training), std::log(3), 1e-3);
}

TEST(Training, StopsWhenTheWeightsDiverge) {
  Training training = regression("{input: [5], layers: [{dense: 9}, {dense: 1}]}");
  training.recipe = {{"sgd", 1e6, optimizer_preset("sgd").settings}, {"mean_squared_error"}, 1000};
  const Trained trained = train(training, {});
  EXPECT_THAT(trained.divergence.value_or(""), HasSubstr("NaN or infinite"));
  EXPECT_LT(trained.curve.loss.size(), 10U);
}

TEST(Training, OrthogonalKernelsAreOrthogonal) {
  const Graph graph =
      graph_of("{input: [3], layers: [{dense: {units: 7, kernel_initializer: orthogonal}}]}");
  const std::vector<float> kernel =
      initial_weights(graph, Stream(2)).at("dense/kernel").to_floats();
  for (int one = 0; one < 3; ++one) {
    for (int other = 0; other < 3; ++other) {
      float product = 0;
      for (int k = 0; k < 7; ++k) product += kernel[(one * 7) + k] * kernel[(other * 7) + k];
      EXPECT_NEAR(product, one == other ? 1 : 0, 1e-5);
    }
  }
}

TEST(Device, NamesAreChecked) {
  EXPECT_EQ(Device::parse("cpu").kind(), "cpu");
  EXPECT_THAT(input_error([] { Device::parse("cuda:x"); }), HasSubstr("use cpu, cuda or cuda:N"));
  const std::string cause = has_gpu ? fmt::format("device is cuda:{}", gpu_count() - 1)
                                    : "build has no CUDA|no CUDA device is visible";
  EXPECT_THAT(input_error([] { Device::parse("cuda:99"); }), testing::ContainsRegex(cause));
}

}  // namespace deepassay::engine
