#include "importers/onnx/lifting.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "formats/json_file.hpp"
#include "importers/fields.hpp"
#include "importers/operator_layer.hpp"

namespace deepassay::onnx_import {
namespace {

bool is_among(const std::string& op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, op) > 0;
}

std::string origin_of(const Trace& trace, const std::string& name) {
  return trace.origins.contains(name) ? trace.origins.at(name) : "";
}

Json named(const char* initializer) { return {{"name", initializer}}; }

/// A file does not say which constants were learned, so this infers it from the operand's position,
/// or from the name of a factor or summand. Returns null for a constant that is taken to be fixed.
Json initializer_for(const OnnxNode& node, std::size_t operand, const Lifting& lifting) {
  const Array* values = lifting.constant(node, operand);
  if (values == nullptr || values->empty() || lifting.is_fixed(node, operand)) return nullptr;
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
  // PyTorch's PReLU starts with this slope.
  if (node.op == "PRelu") return {{"name", "constant"}, {"value", 0.25}};
  if (node.op == "Gather") return named("random_normal");
  const bool is_parameter =
      lifting.constant_origins.role(node, operand) == ConstantOrigins::Role::parameter;
  const std::string origin = origin_of(lifting.trace, node.inputs[operand]);
  const bool is_token = mentions(origin, {"pos_embed", "cls_token", "class_token"});
  // Vision transformers customarily initialise these embeddings with a deviation of 0.02.
  if (is_token && is_among(node.op, {"Add", "Concat"}))
    return {{"name", "random_normal"}, {"stddev", 0.02}};
  if (!is_parameter || !is_among(node.op, {"Add", "Mul"})) return nullptr;
  return named(node.op == "Mul" ? "ones" : "zeros");
}

void add_as_operator(const OnnxNode& node, Lifting& lifting) {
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
    // Up to four values are more likely a fixed scale or per-channel mean than a parameter.
    const bool may_be_learned = lifting.constant(node, i) != nullptr &&
                                !lifting.is_fixed(node, i) && !origin.empty() &&
                                (traced.size() > 4 || lifting.constant_origins.role(node, i) ==
                                                          ConstantOrigins::Role::parameter);
    if (operands[i].initializer.is_null() && may_be_learned) lifting.kept_constants.insert(origin);
  }
  const Names outputs = lifting.add_operator(node, operands);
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

}  // namespace

Lifting::Lifting(const OnnxFile& of, const Trace& run)
    : file(of), trace(run), constant_origins(of, run) {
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

bool Lifting::is_fixed(const OnnxNode& node, std::size_t operand) const {
  const Array* array = constant(node, operand);
  if (array == nullptr) return false;
  const ConstantOrigins::Role role = constant_origins.role(node, operand);
  // For a normalisation without a scale and a shift, PyTorch writes ones and zeros.
  return role == ConstantOrigins::Role::buffer ||
         (role == ConstantOrigins::Role::computed && constant_origins.is_from_newer_exporter() &&
          node.op.ends_with("Normalization") && is_uniform(*array));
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

Names Lifting::weights_key(const OnnxNode& node) const {
  Names key;
  bool is_identified = false;
  for (std::size_t operand = 0; operand < node.inputs.size(); ++operand) {
    const Array* array = constant(node, operand);
    const std::string source = array == nullptr ? "" : constant_origins.source(node, operand).name;
    // One parameter may be cut into several operands, as attention's is.
    key.push_back(array == nullptr ? ""
                                   : source + to_text(array->shape()) + digest_of(array->bytes()));
    is_identified = is_identified || !source.empty();
  }
  return is_identified ? key : Names();
}

Names Lifting::add_operator(const OnnxNode& node, const std::vector<NewOperand>& operands) {
  const OperatorCall call{node.op, file.opset, node.attributes, node.outputs.size()};
  std::vector<Shape> shapes;
  shapes.reserve(node.outputs.size());
  for (const std::string& output : node.outputs) shapes.push_back(sample_shape(shape(output)));
  Names outputs = add_operator_layer(builder, weights, name_for(node), call, operands, shapes);
  const auto is_learned = [](const NewOperand& operand) { return !operand.initializer.is_null(); };
  Names key = std::ranges::any_of(operands, is_learned) ? weights_key(node) : Names();
  if (key.empty()) return outputs;
  key.push_back(node.op);
  Layer& layer = builder.layer(outputs[0]);
  if (const auto [first, is_new] = first_uses_.emplace(key, layer.name); !is_new)
    layer.shares = layer.owner = first->second;
  return outputs;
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
  Names key = parameters.empty() ? Names() : weights_key(node);
  const bool may_share = !key.empty();
  key.insert(key.end(), {layer.type, to_text(layer.fields)});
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
  const std::string name = builder.layer(layer).parameter_name(parameter);
  weight_uses.push_back({node.op, trace.values.at(node.inputs[operand]),
                         constant_origins.role(node, operand),
                         constant_origins.source(node, operand), builder.layer(layer).owner, name});
  stored.push_back({node.outputs[0], operand, {name}, shape(node.inputs[operand])});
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
  for (const OnnxNode& node : trace.nodes) {
    if (!trace.varying.contains(node.outputs.back())) continue;
    naming_errors(describe_node(node), [&] {
      expecting("a valid node", [&] {
        if (!lift_reshaping(node, lifting) && !lift_weighted(node, lifting) &&
            !lift_activation(node, lifting) && !lift_recurrent(node, lifting)) {
          add_as_operator(node, lifting);
        }
      });
    });
  }
  model.graph = lifting.builder.finish(lifting.view(model.outputs[model.output]));
  model.weights = std::move(lifting.weights);
  model.stored = std::move(lifting.stored);
  add_remarks(lifting, model);
}

}  // namespace deepassay::onnx_import
