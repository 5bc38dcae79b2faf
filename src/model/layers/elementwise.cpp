// This file defines the layers whose output has the shape of their input.
#include "model/layers/elementwise.hpp"

#include "model/layers/types.hpp"
#include "model/layers/window.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

LayerPlan plan_activation(const LayerContext& context) {
  context.sample_axis(context.layer.get<std::int64_t>("axis"));
  return keep_shape(context);
}

LayerPlan plan_prelu(const LayerContext& context) {
  Shape shape = context.inputs[0];
  for (const std::size_t shared : context.sample_axes("shared_axes")) shape[shared] = 1;
  return {context.inputs[0], {parameter(context.layer, "alpha", shape)}};
}

LayerPlan plan_dropout(const LayerContext& context) {
  dropout_mask_shape(context);
  return keep_shape(context);
}

LayerType stochastic(LayerType type) {
  type.traits.stochastic = true;
  return type;
}

}  // namespace

Shape dropout_mask_shape(const LayerContext& context) {
  if (context.layer.traits().drops_channels) {
    Lattice grid = Lattice::of(context);
    grid.lengths.assign(grid.lengths.size(), 1);
    return grid.shape();
  }
  Shape shape = context.inputs[0];
  const Shape given = context.layer.fields.value("noise_shape", Shape());
  if (given.empty()) return shape;
  bool fits = given.size() == shape.size() + 1 && given[0] != 1;
  for (std::size_t i = 0; fits && i < shape.size(); ++i) {
    if (given[i + 1] == 1) shape[i] = 1;
    fits = given[i + 1] == -1 || given[i + 1] == shape[i];
  }
  if (fits) return shape;
  throw InputError("its noise_shape {} must be -1 for the batch, then fit its input {}",
                   to_text(given), to_text(context.inputs[0]));
}

std::vector<LayerType> elementwise_types() {
  const FieldList rate{{"rate", fraction}};
  const FieldList shaped_rate = rate + late({{"noise_shape", integers, Json::array()}});
  std::vector<LayerType> types{
      {"activation", "An activation function; its own row names the options that it reads",
       FieldList{{"function", activation}} + late({{"axis", axis, -1},
                                                   {"alpha", number, 1.0},
                                                   {"negative_slope", number, 0.2},
                                                   {"threshold", number, 0.0},
                                                   {"max_value", numbers, Json::array()}}),
       plan_activation},
      {"prelu",
       "A leaky ReLU whose slopes are learned",
       {{"shared_axes", integers, Json::array()},
        initializer_field("alpha_initializer", "zeros"),
        regularizer_field("alpha_regularizer"),
        constraint_field("alpha_constraint")},
       plan_prelu},
      stochastic({"dropout", "In training, zeroes a fraction of the values and scales up the rest",
                  shaped_rate, plan_dropout}),
      stochastic({"alpha_dropout", "Dropout that keeps the mean and variance after selu",
                  shaped_rate, plan_dropout}),
      stochastic({"gaussian_dropout",
                  "In training, multiplies by noise of variance `rate` / (1 - `rate`)", rate,
                  keep_shape}),
      stochastic(
          {"gaussian_noise", "In training, adds normal noise", {{"stddev", number}}, keep_shape}),
      {"cast",
       "Drops fractions, or for `bool` makes every value but 0 a 1; gradients pass unchanged",
       {{"to", word, "integer", {"integer", "bool"}}},
       keep_shape},
  };
  for (const std::size_t axes : {1U, 2U, 3U}) {
    types.push_back({.name = fmt::format("spatial_dropout{}d", axes),
                     .meaning = "Dropout of whole channels",
                     .fields = rate + layout_field(),
                     .plan = plan_dropout,
                     .traits = {.stochastic = true, .drops_channels = true, .axes = axes}});
  }
  for (LayerType& type : types) {
    type.masking = Masking::passes;
    type.takes_scalars = type.name == "cast";
  }
  return types;
}

}  // namespace deepassay
