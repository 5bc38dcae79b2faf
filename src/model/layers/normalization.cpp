#include "model/layers/normalization.hpp"

#include "model/layers/types.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

FieldList scale_and_shift_fields() {
  return {{"center", flag, true},
          {"scale", flag, true},
          initializer_field("gamma_initializer", "ones"),
          initializer_field("beta_initializer", "zeros"),
          regularizer_field("gamma_regularizer"),
          constraint_field("gamma_constraint"),
          regularizer_field("beta_regularizer"),
          constraint_field("beta_constraint")};
}

std::vector<ParameterSpec> scale_and_shift(const Layer& layer, const Shape& shape) {
  std::vector<ParameterSpec> parameters;
  if (layer.get<bool>("scale")) parameters.push_back(parameter(layer, "gamma", shape));
  if (layer.get<bool>("center")) parameters.push_back(parameter(layer, "beta", shape));
  return parameters;
}

LayerPlan plan_batch_norm(const LayerContext& context) {
  const Shape channels{context.inputs[0][batch_norm_axis(context)]};
  LayerPlan plan{context.inputs[0], scale_and_shift(context.layer, channels)};
  for (const std::string name : {"moving_mean", "moving_variance"}) {
    plan.parameters.push_back({.name = name,
                               .shape = channels,
                               .initializer = resolve_initializer(
                                   context.layer.fields.at(name + "_initializer"), channels),
                               .trainable = false});
  }
  return plan;
}

LayerPlan plan_layer_norm(const LayerContext& context) {
  Shape shape;
  for (const std::size_t axis : context.sample_axes("axis"))
    shape.push_back(context.inputs[0][axis]);
  if (shape.empty()) throw InputError("it needs an axis");
  return {context.inputs[0], scale_and_shift(context.layer, shape)};
}

LayerPlan plan_group_norm(const LayerContext& context) {
  const std::int64_t channels = context.inputs[0][batch_norm_axis(context)];
  const auto groups = context.layer.get<std::int64_t>("groups");
  if (channels % groups != 0)
    throw InputError("its {} channels cannot be divided into {} groups", channels, groups);
  return {context.inputs[0], scale_and_shift(context.layer, {channels})};
}

/// Plans a layer with two fields of constants, each a single number or a list along "axis".
LayerPlan plan_constants(const LayerContext& context, const char* first, const char* second) {
  const std::size_t length = element_count(shape_along_axes(context));
  for (const char* field : {first, second}) {
    const std::size_t given = context.layer.fields.at(field).size();
    if (given == 1 || given == length) continue;
    throw InputError("its {} has {} numbers, but its input {} needs 1 or {}", field, given,
                     to_text(context.inputs[0]), length);
  }
  return {context.inputs[0]};
}

}  // namespace

std::size_t batch_norm_axis(const LayerContext& context) {
  const std::vector<std::size_t> axes = context.sample_axes("axis");
  if (axes.size() > 1) throw InputError("it normalises along one axis, not {}", axes.size());
  return axes.empty() ? context.channel_axis() : axes[0];
}

Shape shape_along_axes(const LayerContext& context) {
  Shape shape(context.inputs[0].size(), 1);
  for (const std::size_t axis : context.sample_axes("axis")) shape[axis] = context.inputs[0][axis];
  return shape;
}

std::vector<LayerType> normalization_types() {
  const Field last_axis{"axis", integers, Shape{-1}};
  std::vector<LayerType> types{
      {.name = "batch_norm",
       .meaning = "Batch normalisation of each channel, or along `axis`. `like_pytorch` tracks the "
                  "unbiased variance, also when frozen",
       .fields = FieldList{{"momentum", fraction, 0.99}, {"epsilon", positive, 0.001}} +
                 late(FieldList{{"axis", integers, Json::array()}} + scale_and_shift_fields() +
                      FieldList{initializer_field("moving_mean_initializer", "zeros"),
                                initializer_field("moving_variance_initializer", "ones"),
                                {"like_pytorch", flag, false}}),
       .plan = plan_batch_norm,
       .aliases = {"batch_normalization"}},
      {.name = "layer_norm",
       .meaning = "Normalises each sample over the given axes",
       .fields = FieldList{{"epsilon", positive, 0.001}, last_axis} + scale_and_shift_fields(),
       .plan = plan_layer_norm,
       .aliases = {"layer_normalization"}},
      {.name = "group_norm",
       .meaning = "Normalises each sample over each group of its channels, or along `axis`",
       .fields = FieldList{{"groups", count, 32},
                           {"epsilon", positive, 0.001},
                           {"axis", integers, Json::array()}} +
                 scale_and_shift_fields(),
       .plan = plan_group_norm,
       .aliases = {"group_normalization"}},
      {.name = "normalization",
       .meaning = "(x - `mean`) / sqrt(`variance`), with constants that training leaves alone",
       .fields = {{"mean", numbers}, {"variance", numbers}, last_axis, {"invert", flag, false}},
       .plan = [](const LayerContext& in) { return plan_constants(in, "mean", "variance"); }},
      {.name = "rescaling",
       .meaning = "x `scale` + `offset`",
       .fields = {{"scale", numbers}, {"offset", numbers, std::vector{0.0}}, last_axis},
       .plan = [](const LayerContext& in) { return plan_constants(in, "scale", "offset"); }},
  };
  for (LayerType& type : types) type.masking = Masking::passes;
  return types;
}

}  // namespace deepassay
