// Layers with a kernel and a bias.
#include "model/layers/types.hpp"
#include "model/layers/window.hpp"

namespace deepassay {
namespace {

using enum Field::Kind;

std::vector<Field> with_kernel_fields(std::vector<Field> fields) {
  fields.push_back({"use_bias", flag, true});
  fields.push_back({"kernel_initializer", initializer, Json{{"name", "glorot_uniform"}}});
  fields.push_back({"bias_initializer", initializer, Json{{"name", "zeros"}}});
  fields.push_back({"kernel_regularizer", regularizer, Penalty{}});
  fields.push_back({"bias_regularizer", regularizer, Penalty{}});
  return fields;
}

std::vector<ParameterSpec> kernel_and_bias(const Layer& layer, const Shape& kernel) {
  const auto parameter = [&](const std::string& name, const Shape& shape) {
    return ParameterSpec{name, shape,
                         resolve_initializer(layer.fields.at(name + "_initializer"), shape),
                         layer.fields.at(name + "_regularizer").get<Penalty>()};
  };
  std::vector<ParameterSpec> parameters{parameter("kernel", kernel)};
  if (layer.get<bool>("use_bias")) parameters.push_back(parameter("bias", {kernel.back()}));
  return parameters;
}

LayerPlan plan_dense(const LayerContext& context) {
  const auto units = context.layer.get<std::int64_t>("units");
  Shape output = context.inputs[0];
  output.at(output.size() - 1) = units;
  return {output, kernel_and_bias(context.layer, {context.inputs[0].back(), units})};
}

LayerPlan plan_conv2d(const LayerContext& context) {
  const Window window = Window::of(context, "kernel_size");
  const auto filters = context.layer.get<std::int64_t>("filters");
  const Shape kernel{window.rows.size, window.columns.size, window.channels, filters};
  return {window.output_shape(filters, context.layout), kernel_and_bias(context.layer, kernel)};
}

}  // namespace

LayerType dense_type() {
  return {.name = "dense",
          .meaning = "Fully connected, over the last axis",
          .fields = with_kernel_fields({{"units", count}}),
          .plan = plan_dense,
          .has_activation = true};
}

LayerType conv2d_type() {
  return {.name = "conv2d",
          .meaning = "2-D convolution",
          .fields = with_kernel_fields({{"filters", count},
                                        {"kernel_size", pair},
                                        {"strides", pair, Shape{1, 1}},
                                        {"padding", padding, "valid"}}),
          .plan = plan_conv2d,
          .has_activation = true,
          .aliases = {"conv"}};
}

}  // namespace deepassay
