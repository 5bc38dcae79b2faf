#include "training/edits/model_edit.hpp"

#include <cmath>
#include <set>

#include "engine/engine.hpp"
#include "model/builder.hpp"
#include "stats/describe.hpp"
#include "support/models.hpp"
#include "training/edits/neurons.hpp"

namespace deepassay {
namespace {

using Action = RecurrentTap::Action;

Array noise(const Shape& shape, std::string_view meaning) {
  Random random(Stream(1).child(meaning));
  std::vector<float> values(element_count(shape));
  for (float& value : values) value = 0.6F * random.normal();
  return {shape, values};
}

/// Layers "a", "b", ... in a row, with random weights and biases.
TrainedModel chain(const Shape& input, const std::vector<std::pair<std::string, Json>>& layers,
                   const std::string& activation = "linear") {
  GraphBuilder builder(Layout::channels_last);
  std::string value = builder.add_input("x", input);
  std::string name = "a";
  for (const auto& [type, fields] : layers) {
    value = builder.add({Layer{name, type, {value}, fields}, Json{{"function", activation}}})
                .outputs[0];
    ++name[0];
  }
  TrainedModel model{builder.finish(value)};
  for (const GraphParameter& parameter : parameters_of(model.graph))
    model.weights[parameter.name] = noise(parameter.spec.shape, parameter.name);
  return model;
}

Array output(const TrainedModel& model, const Array& x) {
  return engine::predict(model.graph, model.weights, {&x, 1}, {});
}

TrainedModel edited(const TrainedModel& model, const ModelEdit& edit, std::uint64_t seed = 1) {
  return apply_edit(edit, model, Stream(seed));
}

/// Each output channel's values.
std::vector<std::vector<float>> channels(const Array& array) {
  std::vector<std::vector<float>> all(array.shape().back());
  for (std::size_t i = 0; i < array.size(); ++i)
    all[i % all.size()].push_back(array.values<float>()[i]);
  return all;
}

std::vector<std::size_t> changed_places(const Array& before, const Array& after) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before.values<float>()[i] != after.values<float>()[i]) places.push_back(i);
  }
  return places;
}

TrainedModel recurrent(const std::string& type, std::int64_t steps) {
  return chain({steps, 2}, {{type, {{"units", 3}}}});
}

/// One sample, of these steps of a longer one.
Array steps_of(const Array& x, const std::vector<std::size_t>& steps) {
  return x.reshaped({x.shape()[1], 2}).select(steps).reshaped({1, std::ssize(steps), 2});
}

}  // namespace

TEST(ModelEdit, ANeuronIsOneOutputChannelOfEveryKindOfLayer) {
  const Json filters{{"filters", 6}, {"kernel_size", {2, 2}}};
  for (const auto& layer : std::vector<std::pair<std::string, Json>>{
           {"dense", {{"units", 6}}},
           {"conv2d", filters},
           {"conv2d_transpose", filters},
           {"separable_conv2d", filters},
           {"depthwise_conv2d", {{"kernel_size", {2, 2}}, {"depth_multiplier", 2}}}}) {
    SCOPED_TRACE(layer.first);
    const TrainedModel model = chain({4, 4, 3}, {layer});
    const Array x = noise({2, 4, 4, 3}, "x");
    const auto before = channels(output(model, x));
    const auto after = [&](ChangeNeurons::How how, std::size_t count) {
      return channels(output(edited(model, ChangeNeurons{how, {"a"}, count}), x));
    };
    const auto zeroed = after(ChangeNeurons::How::zero, 2);
    const auto negated = after(ChangeNeurons::How::negate, 2);
    const auto shuffled = after(ChangeNeurons::How::shuffle, 1);
    int hit = 0;
    int differing = 0;
    for (std::size_t channel = 0; channel < 6; ++channel) {
      const bool is_hit = zeroed[channel] != before[channel];
      hit += is_hit ? 1 : 0;
      differing += shuffled[channel] != before[channel] ? 1 : 0;
      EXPECT_EQ(zeroed[channel], is_hit ? std::vector<float>(before[0].size()) : before[channel]);
      EXPECT_NEAR(negated[channel][1], (is_hit ? -1 : 1) * before[channel][1], 1e-6);
    }
    EXPECT_EQ(std::pair(hit, differing), std::pair(2, 1));
    if (layer.first == "depthwise_conv2d") continue;  // Its neurons read different channels.
    const auto swapped = after(ChangeNeurons::How::swap, 1);
    EXPECT_NE(swapped, before);
    EXPECT_THAT(swapped, testing::UnorderedElementsAreArray(before));
  }
}

TEST(ModelEdit, FuzzingHitsItsCountEvenlyOverLayersWithItsDeviation) {
  const TrainedModel model = chain({100}, {{"dense", {{"units", 90}}}, {"dense", {{"units", 50}}}});
  ChangeWeights edit{.layers = {"a", "b"}, .count = 2700, .deviation = 0.5};
  const Array& before = model.weights.at("a/kernel");
  const Weights after = edited(model, edit).weights;
  std::vector<double> factors;
  for (const std::size_t i : changed_places(before, after.at("a/kernel")))
    factors.push_back(after.at("a/kernel").values<float>()[i] / before.values<float>()[i]);
  EXPECT_EQ(
      factors.size() + changed_places(model.weights.at("b/kernel"), after.at("b/kernel")).size(),
      2700U);
  EXPECT_NEAR(static_cast<double>(factors.size()), 1800, 100);
  EXPECT_NEAR(stats::mean(factors), 1, 0.05);
  EXPECT_NEAR(stats::population_deviation(factors), 0.5, 0.04);
  EXPECT_TRUE(changed_places(model.weights.at("a/bias"), after.at("a/bias")).empty());
  EXPECT_NE(edited(model, edit, 2).weights.at("a/kernel").bytes(), after.at("a/kernel").bytes());
  edit.how = ChangeWeights::How::fuzz_and_clip;
  EXPECT_EQ(std::ranges::max(edited(model, edit).weights.at("a/kernel").to_floats()), 1);
}

TEST(ModelEdit, AGatesWeightsAreItsColumns) {
  const TrainedModel model = recurrent("lstm", 4);
  const Weights after =
      edited(model, ChangeWeights{ChangeWeights::How::sign, {"a"}, 1, 15}).weights;
  EXPECT_THAT(changed_places(model.weights.at("a/kernel"), after.at("a/kernel")),
              ElementsAre(3, 4, 5, 15, 16, 17));
  EXPECT_EQ(std::abs(after.at("a/recurrent_kernel").values<float>()[29]), 1);
  const Weights rounded =
      edited(model, ChangeWeights{ChangeWeights::How::round, {"a"}, {}, 60}).weights;
  EXPECT_NEAR(rounded.at("a/kernel").values<float>()[0],
              stats::round_decimals(model.weights.at("a/kernel").values<float>()[0], 2), 1e-7);
}

TEST(ModelEdit, LayerEditsEqualTheModelsThatTheyDescribe) {
  const std::pair<std::string, Json> dense{"dense", {{"units", 3}}};
  const TrainedModel model = chain({3}, {dense, dense}, "tanh");
  const Array x = noise({5, 3}, "x");
  const auto apply = [&](const std::string& layer, const Array& input, const char* activation) {
    TrainedModel one = chain({3}, {dense}, activation);
    for (const char* name : {"/kernel", "/bias"})
      one.weights[std::string("a") + name] = model.weights.at(layer + name);
    return output(one, input);
  };
  const auto error = [&](ChangeLayer::How how, const Array& hidden) {
    return error_between(output(edited(model, ChangeLayer{how, {"a"}}), x),
                         apply("b", hidden, "tanh"));
  };
  EXPECT_LT(error(ChangeLayer::How::remove, x), 1e-6);
  EXPECT_LT(error(ChangeLayer::How::repeat, apply("a", apply("a", x, "tanh"), "tanh")), 1e-6);
  EXPECT_LT(error(ChangeLayer::How::drop_activation, apply("a", x, "linear")), 1e-6);
  EXPECT_GT(error(ChangeLayer::How::add_activation, apply("a", x, "tanh")), 1e-3);
}

TEST(ModelEdit, AStateThatIsClearedOrResetForgetsSteps) {
  const Array x = noise({1, 5, 2}, "x");
  for (const char* type : {"lstm", "gru"}) {
    const auto tapped = [&](Action action, std::uint64_t seed) {
      const TapLayer edit{"a", RecurrentTap{.action = action, .step = 1}};
      return output(edited(recurrent(type, 5), edit, seed), x);
    };
    const Array from_third = output(recurrent(type, 3), steps_of(x, {2, 3, 4}));
    const Array without_second = output(recurrent(type, 4), steps_of(x, {0, 2, 3, 4}));
    EXPECT_LT(error_between(tapped(Action::clear, 1), from_third), 1e-6);
    std::set<std::pair<bool, bool>> resets;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const Array reset = tapped(Action::reset, seed);
      resets.emplace(error_between(reset, from_third) < 1e-6,
                     error_between(reset, without_second) < 1e-6);
    }
    EXPECT_THAT(resets, ElementsAre(std::pair(false, true), std::pair(true, false)));
    const Array plain = output(recurrent(type, 5), x);
    EXPECT_GT(error_between(tapped(Action::scale, 1), plain), 1e-3);
    EXPECT_THAT(error_between(tapped(Action::round, 1), plain),
                testing::AllOf(testing::Gt(1e-6), testing::Lt(0.005)));
  }
}

TEST(ModelEdit, AClearedGateIsOneWhoseWeightsKeepItShut) {
  const Array x = noise({4, 5, 2}, "x");
  for (const char* type : {"lstm", "gru"}) {
    const TrainedModel model = recurrent(type, 5);
    const std::size_t gates = gate_names(model.graph.layers[0]).size();
    for (std::size_t gate = 0; gate < gates; ++gate) {
      TrainedModel shut = model;
      for (auto& [name, array] : shut.weights) {
        std::vector<float> values = array.to_floats();
        // Gate 2 is a tanh, and the others are sigmoids.
        for (std::size_t i = 0; i < values.size(); ++i) {
          if (i / 3 % gates == gate) values[i] = name == "a/bias" && gate != 2 ? -40 : 0;
        }
        array = Array(array.shape(), values);
      }
      const TapLayer edit{"a",
                          RecurrentTap{Action::clear, static_cast<int>(gate), RecurrentTap::all}};
      EXPECT_LT(error_between(output(edited(model, edit), x), output(shut, x)), 1e-6)
          << type << gate;
    }
  }
}

}  // namespace deepassay
