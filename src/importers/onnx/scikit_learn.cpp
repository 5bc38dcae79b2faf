#include "importers/onnx/scikit_learn.hpp"

#include <algorithm>

#include "formats/json_file.hpp"

namespace deepassay::onnx_import {
namespace {

using Nodes = std::vector<OnnxNode>;

/// The scaler's numbers become constants, which retraining leaves alone.
Nodes scaler_nodes(const OnnxNode& node, OnnxFile& file) {
  const auto constant = [&](const char* attribute, float fallback) {
    std::vector<float> values;
    for (const Json& value : node.attributes.value(attribute, Json::array({fallback})))
      values.push_back(static_cast<float>(number_from(value)));
    std::string name = node.outputs[0] + " " + attribute;
    file.constants[name] = Array({std::ssize(values)}, values);
    return name;
  };
  const std::string centred = node.outputs[0] + " centred";
  return {{"scaler_offset", "Sub", {node.inputs[0], constant("offset", 0)}, {centred}},
          {"scaler_scale", "Mul", {centred, constant("scale", 1)}, node.outputs}};
}

const OnnxNode* producer_of(const Nodes& nodes, const std::string& value, std::string_view op) {
  const auto found = std::ranges::find_if(nodes, [&](const OnnxNode& node) {
    return node.op == op && node.outputs[0] == value && !node.inputs.empty();
  });
  return found == nodes.end() ? nullptr : &*found;
}

/// Two classes are written as [1 - sigmoid(z), sigmoid(z)]. That equals softmax([0, z]), which the
/// rest of the program recognises as probabilities.
Nodes two_class_nodes(const OnnxNode& node, const OnnxFile& file) {
  const OnnxNode* rest = producer_of(file.nodes, node.inputs[0], "Sub");
  const OnnxNode* sigmoid = producer_of(file.nodes, node.inputs[1], "Sigmoid");
  if (rest == nullptr || sigmoid == nullptr || rest->inputs.back() != node.inputs[1] ||
      !file.constants.contains(rest->inputs[0]) ||
      file.constants.at(rest->inputs[0]).to_floats() != std::vector{1.0F})
    return {node};
  const std::string& logit = sigmoid->inputs[0];
  const std::string zero = node.outputs[0] + " zero";
  const std::string logits = node.outputs[0] + " logits";
  return {{"zero", "Sub", {logit, logit}, {zero}},
          {"logits", "Concat", {zero, logit}, {logits}, {{"axis", 1}}},
          {"probabilities", "Softmax", {logits}, node.outputs, {{"axis", 1}}}};
}

Nodes standard_nodes(const OnnxNode& node, OnnxFile& file) {
  if (node.inputs.empty()) return {node};
  if (node.op == "ai.onnx.ml.Scaler") return scaler_nodes(node, file);
  // It only pairs each probability with its class.
  if (node.op == "ai.onnx.ml.ZipMap") return {{node.name, "Identity", node.inputs, node.outputs}};
  if (!is_from_scikit_learn(file) || node.inputs.size() != 2) return {node};
  if (node.op == "ai.onnx.ml.ArrayFeatureExtractor")
    return {{node.name, "Gather", node.inputs, node.outputs, {{"axis", -1}}}};
  return node.op == "Concat" ? two_class_nodes(node, file) : Nodes{node};
}

}  // namespace

void replace_ml_operators(OnnxFile& file) {
  Nodes nodes;
  for (const OnnxNode& node : file.nodes) {
    Nodes own = expecting("a valid node", [&] { return standard_nodes(node, file); });
    std::ranges::move(own, std::back_inserter(nodes));
  }
  file.nodes = std::move(nodes);
}

}  // namespace deepassay::onnx_import
