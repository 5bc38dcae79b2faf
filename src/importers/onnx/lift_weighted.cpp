// Converts nodes with weights. The trace has run each node, so its operands are compatible.
#include <algorithm>

#include "core/error.hpp"
#include "importers/onnx/lifting.hpp"

namespace deepassay::onnx_import {
namespace {

bool is_vector_of(const Array* array, std::int64_t length) {
  return array != nullptr && array->shape() == Shape{length};
}

/// `kernel` is in Keras' layout and the file has its axes in `order`. Operand 2 is the bias.
bool add_affine(const OnnxNode& node, Lifting& lifting, Layer layer, const Array& kernel,
                std::int64_t units, const std::vector<std::size_t>& order) {
  const Array* bias = lifting.constant(node, 2);
  if (Lifting::has(node, 2) && !is_vector_of(bias, units)) return false;
  if (lifting.is_fixed(node, 1)) return false;
  layer.inputs = {lifting.view(node.inputs[0])};
  layer.fields["use_bias"] = bias != nullptr;
  if (lifting.is_from_pytorch()) {
    const Json start = uniform_within_root(kernel.size() / kernel.shape().back());
    layer.fields.update({{"kernel_initializer", start}, {"bias_initializer", start}});
  }
  std::vector<Array> parameters{kernel};
  if (bias != nullptr) parameters.push_back(*bias);
  const std::string name = lifting.add(node, layer, parameters).name;
  lifting.note_origin(node, 1, name, "kernel", order);
  if (bias != nullptr) lifting.note_origin(node, 2, name, "bias");
  lifting.heads[node.outputs[0]] = name;
  return true;
}

bool lift_dense(const OnnxNode& node, Lifting& lifting, const Array& matrix) {
  const Json& options = node.attributes;
  if (matrix.shape().size() != 2 || options.value("transA", Json(0)) != 0 ||
      options.value("alpha", Json(1)) != 1 || options.value("beta", Json(1)) != 1) {
    return false;
  }
  const bool is_turned = options.value("transB", Json(0)) != 0;
  const Array kernel = is_turned ? matrix.transposed({1, 0}) : matrix;
  const std::int64_t units = kernel.shape()[1];
  return add_affine(node, lifting, {.type = "dense", .fields = {{"units", units}}}, kernel, units,
                    is_turned ? std::vector<std::size_t>{1, 0} : std::vector<std::size_t>());
}

Json padding_of(const Json& options, std::size_t axes) {
  if (options.value("auto_pad", "") == "SAME_UPPER") return "same";
  const Json pads = options.value("pads", Json(Shape(2 * axes, 0)));
  Json margins = Json::array();
  for (std::size_t axis = 0; axis < axes; ++axis)
    margins.push_back({pads.at(axis), pads.at(axis + axes)});
  return margins;
}

bool lift_convolution(const OnnxNode& node, Lifting& lifting, const Array& weight) {
  const Json& options = node.attributes;
  const Shape& shape = weight.shape();
  const std::size_t axes = shape.size() - 2;
  const bool transposed = node.op == "ConvTranspose";
  const std::string auto_pad = options.value("auto_pad", "");
  if (axes > 2 || lifting.shape(node.inputs[0])[0] != 1 || auto_pad == "SAME_LOWER") return false;
  if (transposed && (options.value("group", Json(1)) != 1 || options.contains("output_shape") ||
                     auto_pad == "SAME_UPPER")) {
    return false;
  }
  const std::int64_t filters = shape[transposed ? 1 : 0];
  const Layer layer{.type = fmt::format("conv{}d{}", axes, transposed ? "_transpose" : ""),
                    .fields = {{"filters", filters},
                               {"kernel_size", Shape(shape.begin() + 2, shape.end())},
                               {"strides", options.value("strides", Json(1))},
                               {"dilation_rate", options.value("dilations", Json(1))},
                               {"padding", padding_of(options, axes)},
                               {"groups", options.value("group", Json(1))},
                               {"output_padding", options.value("output_padding", Json(0))}}};
  const Array kernel = axes == 1 ? weight.transposed({2, 1, 0}) : weight.transposed({2, 3, 1, 0});
  return add_affine(
      node, lifting, layer, kernel, filters,
      axes == 1 ? std::vector<std::size_t>{2, 1, 0} : std::vector<std::size_t>{3, 2, 0, 1});
}

/// A constant that is added to each channel of a layer without a bias is its bias.
bool lift_bias(const OnnxNode& node, Lifting& lifting) {
  const std::size_t own = lifting.varies(node, 0) ? 0 : 1;
  const std::string& input = node.inputs[own];
  const Array* bias = lifting.constant(node, 1 - own);
  if (bias == nullptr || lifting.is_fixed(node, 1 - own) || !lifting.heads.contains(input) ||
      !lifting.is_read_once(input) || lifting.shape(input) != lifting.shape(node.outputs[0])) {
    return false;
  }
  Layer& layer = lifting.builder.layer(lifting.heads.at(input));
  const bool is_dense = layer.type == "dense";
  Shape expected(is_dense ? 1 : lifting.shape(input).size() - 1, 1);
  expected[0] = layer.get<std::int64_t>(is_dense ? "units" : "filters");
  if (layer.get<bool>("use_bias") || bias->size() != element_count(expected) ||
      bias->shape().size() < expected.size() ||
      !std::equal(expected.rbegin(), expected.rend(), bias->shape().rbegin())) {
    return false;
  }
  // A layer that shares another's weights can only have that layer's bias.
  const Names key = lifting.weights_key(node);
  const auto first = lifting.bias_keys.find(layer.shares);
  if (!layer.shares.empty() && (first == lifting.bias_keys.end() || first->second != key))
    return false;
  lifting.bias_keys[layer.name] = key;
  layer.fields["use_bias"] = true;
  lifting.weights[layer.parameter_name("bias")] = bias->reshaped({expected[0]});
  lifting.note_origin(node, 1 - own, layer.name, "bias");
  lifting.values[node.outputs[0]] = lifting.values.at(input);
  lifting.heads[node.outputs[0]] = layer.name;
  return true;
}

bool lift_normalization(const OnnxNode& node, Lifting& lifting) {
  const Shape& input = lifting.shape(node.inputs[0]);
  const bool is_batch = node.op == "BatchNormalization";
  const Json axis = node.attributes.value("axis", Json(-1));
  if (is_batch ? input[0] != 1 : axis != -1 && axis != input.size() - 1) return false;
  std::vector<Array> parameters;
  std::vector<std::size_t> operands;
  for (std::size_t operand = 1; Lifting::has(node, operand); ++operand) {
    const Array* values = lifting.constant(node, operand);
    if (operand > (is_batch ? 4U : 2U) || !is_vector_of(values, is_batch ? input[1] : input.back()))
      return false;
    const bool is_absent = operand <= 2 && lifting.is_fixed(node, operand) && is_uniform(*values) &&
                           values->to_floats()[0] == (operand == 1 ? 1.0F : 0.0F);
    if (is_absent) continue;
    parameters.push_back(*values);
    operands.push_back(operand);
  }
  const GraphBuilder::Added added = lifting.add(
      node,
      {.type = is_batch ? "batch_norm" : "layer_norm",
       .inputs = {lifting.view(node.inputs[0])},
       .fields = {{"epsilon", node.attributes.value("epsilon", Json(1e-5))},
                  // A file may hold a momentum of 1, with which the statistics would never move.
                  {"momentum", std::min(node.attributes.value("momentum", 0.9), 0.999999)},
                  {"scale", std::ranges::count(operands, 1) > 0},
                  {"center", std::ranges::count(operands, 2) > 0}}},
      parameters);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    lifting.note_origin(node, operands[i], added.name, added.parameters[i].name);
  return true;
}

bool lift_embedding(const OnnxNode& node, Lifting& lifting) {
  const Array* table = lifting.constant(node, 0);
  if (table == nullptr || table->shape().size() != 2 || node.attributes.value("axis", Json(0)) != 0)
    return false;
  Layer layer{.type = "embedding",
              .inputs = {lifting.view(node.inputs[1])},
              .fields = {{"input_dim", table->shape()[0]}, {"output_dim", table->shape()[1]}}};
  if (lifting.is_from_pytorch())
    layer.fields["embeddings_initializer"] = {{"name", "random_normal"}, {"stddev", 1}};
  lifting.note_origin(node, 0, lifting.add(node, layer, {*table}).name, "embeddings");
  return true;
}

}  // namespace

bool lift_weighted(const OnnxNode& node, Lifting& lifting) {
  if (node.outputs.size() > 1 || !Lifting::has(node, 1)) return false;
  if (node.op == "Add") return node.inputs.size() == 2 && lift_bias(node, lifting);
  if (node.op == "Gather") return lift_embedding(node, lifting);
  const Array* weight = lifting.constant(node, 1);
  if (weight == nullptr || weight->empty() || !lifting.varies(node, 0)) return false;
  if (node.op == "MatMul" || node.op == "Gemm") return lift_dense(node, lifting, *weight);
  if (node.op == "Conv" || node.op == "ConvTranspose")
    return lift_convolution(node, lifting, *weight);
  return (node.op == "BatchNormalization" || node.op == "LayerNormalization") &&
         lift_normalization(node, lifting);
}

}  // namespace deepassay::onnx_import
