// Layers whose output has the shape of their input.
#include "model/layers/types.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

LayerPlan keep_shape(const LayerContext& context) { return {context.inputs[0]}; }

LayerPlan plan_batch_norm(const LayerContext& context) {
  const Shape channels{context.inputs[0][context.channel_axis()]};
  const Initializer zeros{.centre = 0};
  const Initializer ones{.centre = 1};
  return {
      context.inputs[0],
      {{"gamma", channels, ones},
       {"beta", channels, zeros},
       {.name = "moving_mean", .shape = channels, .initializer = zeros, .trainable = false},
       {.name = "moving_variance", .shape = channels, .initializer = ones, .trainable = false}}};
}

}  // namespace

LayerType activation_type() {
  return {"activation", "An activation function", {{"function", activation}}, keep_shape};
}

LayerType dropout_type() {
  return {"dropout",
          "In training, zeroes a share of the values and scales up the rest",
          {{"rate", fraction}},
          keep_shape};
}

LayerType batch_norm_type() {
  return {.name = "batch_norm",
          .meaning = "Batch normalisation of each channel",
          .fields = {{"momentum", fraction, 0.99}, {"epsilon", positive, 0.001}},
          .plan = plan_batch_norm,
          .aliases = {"batch_normalization"}};
}

}  // namespace deepassay
