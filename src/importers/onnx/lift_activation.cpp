// This file converts activation and dropout nodes to layers.
#include <cmath>

#include "importers/onnx/lifting.hpp"

namespace deepassay::onnx_import {
namespace {

Json function(const char* name) { return {{"function", name}}; }

/// Reads an attribute (early opsets) or an operand (later). Returns NaN unless it is one constant.
double scalar(const OnnxNode& node, const Lifting& lifting, const char* attribute,
              std::size_t operand, double fallback) {
  if (!Lifting::has(node, operand))
    return number_from(node.attributes.value(attribute, Json(fallback)));
  const Array* value = lifting.constant(node, operand);
  return value != nullptr && value->size() == 1 ? value->to_floats()[0] : std::nan("");
}

Json softmax_fields(const OnnxNode& node, const Lifting& lifting) {
  const Json axis = node.attributes.value("axis", Json(lifting.file.opset < 13 ? 1 : -1));
  if (axis != -1 && axis != lifting.shape(node.inputs[0]).size() - 1) return nullptr;
  return function(node.op == "Softmax" ? "softmax" : "log_softmax");
}

/// Returns null unless the node is one of our activations.
Json activation_fields(const OnnxNode& node, const Lifting& lifting) {
  static const std::map<std::string, const char*> plain{
      {"Relu", "relu"},          {"Tanh", "tanh"},         {"Sigmoid", "sigmoid"},
      {"Softplus", "softplus"},  {"Softsign", "softsign"}, {"Mish", "mish"},
      {"HardSwish", "hard_silu"}};
  const auto number = [&](const char* name, double fallback) {
    return number_from(node.attributes.value(name, Json(fallback)));
  };
  // Attributes are floats, so the tolerance allows for their rounding.
  const auto near = [&](const char* name, double fallback, double wanted) {
    return std::abs(number(name, fallback) - wanted) < 1e-6;
  };
  if (plain.contains(node.op)) return function(plain.at(node.op));
  if (node.op == "LeakyRelu")
    return {{"function", "leaky_relu"}, {"negative_slope", number("alpha", 0.01)}};
  if (node.op == "Elu") return {{"function", "elu"}, {"alpha", number("alpha", 1)}};
  if (node.op == "Selu" && near("alpha", 1.6732632, 1.6732632) && near("gamma", 1.050701, 1.050701))
    return function("selu");
  if (node.op == "Gelu")
    return function(node.attributes.value("approximate", "") == "tanh" ? "gelu_tanh" : "gelu");
  if (node.op == "HardSigmoid" && near("beta", 0.5, 0.5) && near("alpha", 0.2, 1.0 / 6))
    return function("hard_sigmoid6");
  if (node.op == "Clip" && scalar(node, lifting, "min", 1, -1) == 0 &&
      scalar(node, lifting, "max", 2, -1) == 6)
    return function("relu6");
  return node.op == "Softmax" || node.op == "LogSoftmax" ? softmax_fields(node, lifting) : Json();
}

}  // namespace

bool lift_activation(const OnnxNode& node, Lifting& lifting) {
  if (node.outputs.size() > 1 || !lifting.varies(node, 0)) return false;
  const std::string& input = node.inputs[0];
  // From opset 12 on, a Dropout node is the identity unless its training mode is on.
  if (node.op == "Dropout" && lifting.file.opset >= 12 && !Lifting::has(node, 2) &&
      !node.attributes.contains("training_mode")) {
    lifting.has_idle_dropout = true;
    lifting.values[node.outputs[0]] = lifting.values.at(input);
    return true;
  }
  if (node.op == "Dropout") {
    const double rate = scalar(node, lifting, "ratio", 1, 0.5);
    if (std::isnan(rate)) return false;
    lifting.add(node, {"", "dropout", {lifting.view(input)}, {{"rate", rate}}}, {});
    return true;
  }
  const Json fields = activation_fields(node, lifting);
  if (fields.is_null()) return false;
  const bool works_along_last_axis = node.op.ends_with("Softmax");
  if (!lifting.heads.contains(input) || !lifting.is_read_once(input) || fields.size() > 1 ||
      (works_along_last_axis && lifting.builder.layer(lifting.heads.at(input)).type != "dense")) {
    lifting.add(node, {"", "activation", {lifting.view(input)}, fields}, {});
    return true;
  }
  // As in Keras, the function becomes the activation of the preceding layer.
  lifting.builder.layer(lifting.values.at(input)).fields.update(fields);
  lifting.values[node.outputs[0]] = lifting.values.at(input);
  return true;
}

}  // namespace deepassay::onnx_import
