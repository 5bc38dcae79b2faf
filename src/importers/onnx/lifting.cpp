#include "importers/onnx/lifting.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "formats/json_file.hpp"
#include "importers/fields.hpp"
#include "importers/operator_layer.hpp"

namespace deepassay::onnx_import {
namespace {

bool is_among(const std::string& op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op) > 0;
}

bool mentions(const std::string& name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](auto word) { return name.find(word) != std::string::npos; });
}

std::string origin_of(const Trace& trace, const std::string& name) {
  return trace.origins.contains(name) ? trace.origins.at(name) : "";
}

Json named(const char* initializer) { return {{"name", initializer}}; }

/// A file does not say which constants were learned. Their place in a node mostly does, and for a
/// factor or a summand their name. Null for one that is taken to be fixed.
Json initializer_for(const OnnxNode& node, std::size_t operand, const Lifting& lifting) {
  const Array* values = lifting.constant(node, operand);
  if (values == nullptr || values->empty()) return nullptr;
  const Shape& shape = values->shape();
  if (is_among(node.op, {"LSTM", "GRU", "RNN"}))
    return operand <= 3 ? uniform_within_root(lifting.shape(node.inputs[2]).back()) : Json();
  if (is_among(node.op, {"Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum"})) {
    if (shape.size() < 2) return named("zeros");
    return uniform_within_root(node.op == "MatMul" ? shape[shape.size() - 2]
                                                   : values->size() / shape[0]);
  }
  if (node.op.ends_with("Normalization"))
    return operand <= 2 ? named(operand == 1 ? "ones" : "zeros") : Json();
  if (node.op == "PRelu") return {{"name", "constant"}, {"value", 0.25}};
  if (node.op == "Gather") return named("random_normal");
  const bool is_token = mentions(origin_of(lifting.trace, node.inputs[operand]),
                                 {"pos_embed", "cls_token", "class_token"});
  if (is_token && is_among(node.op, {"Add", "Concat"}))
    return {{"name", "random_normal"}, {"stddev", 0.02}};
  const bool is_variable = mentions(origin_of(lifting.trace, node.inputs[operand]),
                                    {"weight", "bias", "gamma", "beta", "ReadVariableOp"});
  if (!is_variable || !is_among(node.op, {"Add", "Mul"})) return nullptr;
  return named(node.op == "Mul" ? "ones" : "zeros");
}

void add_as_operator(const OnnxNode& node, Lifting& lifting, std::set<std::string>& fixed) {
  std::vector<NewOperand> operands(node.inputs.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!Lifting::has(node, i)) continue;
    const std::string& name = node.inputs[i];
    const Array& traced = lifting.trace.values.at(name);
    if (lifting.varies(node, i)) {
      operands[i] = {lifting.values.at(name), traced.shape(), traced.dtype()};
      continue;
    }
    operands[i] = {.constant = traced, .initializer = initializer_for(node, i, lifting)};
    const std::string origin = origin_of(lifting.trace, name);
    if (operands[i].initializer.is_null() && traced.size() > 4 && !origin.empty())
      fixed.insert(origin);
  }
  const OperatorCall call{node.op, lifting.file.opset, node.attributes, node.outputs.size()};
  std::vector<Shape> shapes;
  shapes.reserve(node.outputs.size());
  for (const std::string& output : node.outputs)
    shapes.push_back(Lifting::sample_shape(lifting.shape(output)));
  const Names outputs = add_operator_layer(lifting.builder, lifting.weights, lifting.name_for(node),
                                           call, operands, shapes);
  for (std::size_t i = 0; i < outputs.size(); ++i) lifting.values[node.outputs[i]] = outputs[i];
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].initializer.is_null()) continue;
    lifting.note_origin(node, i, outputs[0], OperatorFields::parameter_name(i));
  }
}

/// A node that only reshapes needs no layer, as each layer takes its input in the shape it needs.
bool lift_reshaping(const OnnxNode& node, Lifting& lifting) {
  const bool keeps_values =
      is_among(node.op, {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}) ||
      (node.op == "Cast" && node.attributes.value("to", Json()) == 1);
  if (!keeps_values || !lifting.varies(node, 0) || lifting.varies(node, 1)) return false;
  lifting.values[node.outputs[0]] = lifting.values.at(node.inputs[0]);
  return true;
}

Names notes_on_export(const OnnxFile& file, const Graph& graph,
                      const std::set<std::string>& fixed) {
  const auto has = [&](auto type) {
    return std::ranges::count(graph.layers, type, &Layer::type) > 0;
  };
  Names notes;
  if (std::ranges::any_of(file.initializers, [](const std::string& name) {
        return mentions(name, {"onnx::Conv_", "weight_bias", "fused_bn", "/batchnorm/"});
      })) {
    notes.emplace_back(
        "the export folded batch normalisation into the weights, so retraining lacks it; export it "
        "in training mode, without constant folding");
  } else if ((has("conv2d") || has("conv1d")) && !has("batch_norm")) {
    notes.emplace_back(
        "it has no batch normalisation; if the model had some, the export folded it into the "
        "weights, and retraining lacks it");
  }
  if (!has("dropout")) {
    notes.emplace_back(
        "it has no dropout; if the model had some, the export removed it, and retraining lacks it");
  }
  if (!fixed.empty()) {
    notes.push_back(fmt::format(
        "retraining keeps {}, such as {}, as the file does not say that they were learned",
        count_of(fixed.size(), "constant"), quote(*fixed.begin())));
  }
  return notes;
}

}  // namespace

Lifting::Lifting(const OnnxFile& of, const Trace& run) : file(of), trace(run) {
  for (const OnnxNode& node : trace.nodes) {
    if (node.op == "Shape" || node.op == "Size") continue;
    for (const std::string& input : node.inputs) ++readers_[input];
  }
  for (const OnnxInput& input : file.inputs) {
    if (values.contains(input.name)) throw InputError("two inputs have one name");
    values[input.name] = builder.add_input(input.name, sample_shape(shape(input.name)));
  }
}

bool Lifting::has(const OnnxNode& node, std::size_t operand) {
  return operand < node.inputs.size() && !node.inputs[operand].empty();
}

bool Lifting::varies(const OnnxNode& node, std::size_t operand) const {
  return has(node, operand) && trace.varying.contains(node.inputs[operand]);
}

const Array* Lifting::constant(const OnnxNode& node, std::size_t operand) const {
  if (!has(node, operand) || varies(node, operand)) return nullptr;
  const Array& array = trace.values.at(node.inputs[operand]);
  return array.dtype() == DType::f32 || array.dtype() == DType::f64 ? &array : nullptr;
}

bool Lifting::is_read_once(const std::string& name) const { return readers_.at(name) == 1; }

Shape Lifting::sample_shape(Shape shape) {
  if (shape.size() > 1 && shape[0] == 1) shape.erase(shape.begin());
  return shape.empty() ? Shape{1} : shape;
}

std::string Lifting::view(const std::string& name, const Shape& sample) {
  std::string value = values.at(name);
  if (builder.shape(value) == sample) return value;
  if (sample.size() == 1) return builder.add("flatten", "flatten", {value});
  return builder.add("reshape", "reshape", {value}, {{"target_shape", sample}});
}

std::string Lifting::view(const std::string& name) { return view(name, sample_shape(shape(name))); }

std::string Lifting::name_for(const OnnxNode& node) const {
  for (const std::string& input : node.inputs) {
    const std::string origin = origin_of(trace, input);
    if (origin.ends_with(".weight")) return origin.substr(0, origin.rfind('.'));
  }
  std::string name = node.name;
  if (name.starts_with("node_")) name.erase(0, 5);
  if (name.starts_with('/')) name.erase(0, 1);
  return name.empty() ? to_lower(node.op) : name;
}

GraphBuilder::Added Lifting::add(const OnnxNode& node, Layer layer,
                                 const std::vector<Array>& parameters) {
  layer.name = name_for(node);
  const LayerType& type = layer_type(layer.type);
  for (const Field& field : type.fields) {
    const std::string key(field.name);
    if (layer.fields.contains(key))
      layer.fields[key] = read_field(type, field, to_setting(layer.fields[key], key));
  }
  // Exporters also merge constants that merely have equal values, as new normalisations' do.
  Names key{layer.type, to_text(layer.fields)};
  std::ranges::copy_if(node.inputs, std::back_inserter(key),
                       [&](const std::string& name) { return !trace.varying.contains(name); });
  const bool may_share = !parameters.empty() && parameters[0].shape().size() > 1;
  if (may_share && first_uses_.contains(key)) layer.shares = layer.owner = first_uses_.at(key);
  GraphBuilder::Added added = builder.add({layer});
  if (may_share) first_uses_.emplace(key, added.name);
  for (std::size_t i = 0; i < parameters.size() && layer.shares.empty(); ++i)
    weights[added.name + "/" + added.parameters.at(i).name] = parameters[i];
  values[node.outputs[0]] = added.outputs[0];
  return added;
}

void Lifting::note_origin(const OnnxNode& node, std::size_t operand, const std::string& layer,
                          std::string_view parameter, const std::vector<std::size_t>& order) {
  stored.push_back({node.outputs[0],
                    operand,
                    {builder.layer(layer).parameter_name(parameter)},
                    shape(node.inputs[operand])});
  if (order.empty()) return;
  stored.back().arrange = [order](std::span<const Array> arrays) {
    return arrays[0].transposed(order).to_floats();
  };
}

Json uniform_within_root(std::size_t fan_in) {
  const double bound = 1 / std::sqrt(static_cast<double>(std::max<std::size_t>(1, fan_in)));
  return {{"name", "random_uniform"}, {"minval", -bound}, {"maxval", bound}};
}

void lift(const OnnxFile& file, const Trace& trace, ImportedModel& model) {
  Lifting lifting(file, trace);
  std::set<std::string> fixed;
  for (const OnnxNode& node : trace.nodes) {
    if (!trace.varying.contains(node.outputs.back())) continue;
    naming_errors(describe_node(node), [&] {
      expecting("a valid node", [&] {
        if (!lift_reshaping(node, lifting) && !lift_weighted(node, lifting) &&
            !lift_activation(node, lifting) && !lift_recurrent(node, lifting)) {
          add_as_operator(node, lifting, fixed);
        }
      });
    });
  }
  model.graph = lifting.builder.finish(lifting.view(model.outputs[model.output]));
  model.weights = std::move(lifting.weights);
  model.stored = std::move(lifting.stored);
  model.notes = notes_on_export(file, model.graph, fixed);
}

}  // namespace deepassay::onnx_import
