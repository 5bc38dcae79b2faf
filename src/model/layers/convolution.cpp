#include "model/layers/types.hpp"
#include "model/layers/window.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

Shape kernel_shape(const Sliding& sliding, std::int64_t second_last, std::int64_t last) {
  Shape shape = sliding.each(&WindowAxis::size);
  shape.insert(shape.end(), {second_last, last});
  return shape;
}

LayerPlan plan_plain(const LayerContext& context) {
  const Layer& layer = context.layer;
  const Sliding sliding = Sliding::of(context, "kernel_size");
  const auto filters = layer.get<std::int64_t>("filters");
  const auto groups = layer.get<std::int64_t>("groups");
  if (filters % groups != 0 || sliding.input.channels % groups != 0) {
    throw InputError("its {} channels and {} filters do not divide into {} groups",
                     sliding.input.channels, filters, groups);
  }
  const Shape kernel = kernel_shape(sliding, sliding.input.channels / groups, filters);
  return {sliding.output_shape(filters),
          with_bias(layer, {parameter(layer, "kernel", kernel)}, filters)};
}

/// Plans a depthwise convolution, followed by a pointwise one if the layer has filters.
LayerPlan plan_by_channel(const LayerContext& context) {
  const Layer& layer = context.layer;
  const Sliding sliding = Sliding::of(context, "kernel_size");
  const auto multiplier = layer.get<std::int64_t>("depth_multiplier");
  std::int64_t channels = sliding.input.channels * multiplier;
  std::vector parameters{
      parameter(layer, "depthwise", kernel_shape(sliding, sliding.input.channels, multiplier))};
  if (layer.fields.contains("filters")) {
    Shape pointwise(sliding.axes.size(), 1);
    pointwise.insert(pointwise.end(), {channels, layer.get<std::int64_t>("filters")});
    parameters.push_back(parameter(layer, "pointwise", pointwise));
    channels = pointwise.back();
  }
  return {sliding.output_shape(channels), with_bias(layer, parameters, channels)};
}

LayerPlan plan_transposed(const LayerContext& context) {
  const Layer& layer = context.layer;
  const Sliding sliding = Sliding::transposed(context);
  const auto filters = layer.get<std::int64_t>("filters");
  const Shape kernel = kernel_shape(sliding, filters, sliding.input.channels);
  return {sliding.output_shape(filters),
          with_bias(layer, {parameter(layer, "kernel", kernel)}, filters)};
}

void add_types(std::vector<LayerType>& types, std::size_t axes) {
  const FieldList filters{{"filters", count}};
  const auto window = [&](Names paddings) {
    return FieldList{{"kernel_size", counts},
                     {"strides", counts, Shape(axes, 1)},
                     {"padding", padding, "valid", std::move(paddings)}};
  };
  const FieldList usual = window({"valid", "same"});
  const FieldList spacing = late({{"dilation_rate", counts, Shape(axes, 1)}}) + layout_field();
  const FieldList depthwise{{"depth_multiplier", count, 1},
                            {"use_bias", flag, true},
                            initializer_field("depthwise_initializer", "glorot_uniform"),
                            initializer_field("bias_initializer", "zeros"),
                            regularizer_field("depthwise_regularizer"),
                            constraint_field("depthwise_constraint"),
                            regularizer_field("bias_regularizer"),
                            constraint_field("bias_constraint")};
  const FieldList pointwise{initializer_field("pointwise_initializer", "glorot_uniform"),
                            regularizer_field("pointwise_regularizer"),
                            constraint_field("pointwise_constraint")};
  const FieldList leading = axes == 1 ? window({"valid", "same", "causal"}) : usual;
  const std::string conv = fmt::format("conv{}d", axes);
  for (LayerType type : std::vector<LayerType>{
           {conv, "Convolution",
            filters + leading + kernel_fields() + late({{"groups", count, 1}}) + spacing,
            plan_plain},
           {"depthwise_" + conv, "Convolves each channel on its own", usual + depthwise + spacing,
            plan_by_channel},
           {"separable_" + conv, "A depthwise convolution, then one of size 1",
            filters + leading + depthwise + pointwise + spacing, plan_by_channel},
           {conv + "_transpose", "Transposed convolution",
            filters + usual + FieldList{{"output_padding", integers, Json::array()}} +
                kernel_fields() + spacing,
            plan_transposed}}) {
    type.has_activation = true;
    type.traits = {.convolution = true, .transposed = type.plan == plan_transposed, .axes = axes};
    if (type.name == "conv2d") type.aliases = {"conv"};
    types.push_back(std::move(type));
  }
}

}  // namespace

std::vector<LayerType> convolution_types() {
  std::vector<LayerType> types;
  add_types(types, 1);
  add_types(types, 2);
  return types;
}

}  // namespace deepassay
