#include <algorithm>
#include <numeric>

#include "importers/onnx/lifting.hpp"

namespace deepassay::onnx_import {
namespace {

bool is_filled_with(const OnnxNode& node, const Lifting& lifting, std::size_t operand,
                    float value) {
  if (!Lifting::has(node, operand)) return true;
  if (lifting.varies(node, operand)) return false;
  const std::vector<float> values = lifting.trace.values.at(node.inputs[operand]).to_floats();
  return std::ranges::count(values, value) == std::ssize(values);
}

/// Checks that the node reads one whole sequence per sample, from a zero state, with usual gates.
bool is_usual(const OnnxNode& node, const Lifting& lifting) {
  const Shape& input = lifting.shape(node.inputs[0]);
  const Json& options = node.attributes;
  const Names usual =
      node.op == "LSTM" ? Names{"Sigmoid", "Tanh", "Tanh"} : Names{"Sigmoid", "Tanh"};
  std::size_t index = 0;
  for (const Json& name : options.value("activations", Json::array())) {
    if (name != (node.op == "RNN" ? "Tanh" : usual[index++ % usual.size()])) return false;
  }
  const auto is_matrix_list = [&](std::size_t operand) {
    return lifting.constant(node, operand) != nullptr;
  };
  return lifting.varies(node, 0) && input[1] == 1 && options.value("layout", Json(0)) == 0 &&
         options.value("direction", "") != "reverse" && is_matrix_list(1) && is_matrix_list(2) &&
         lifting.shape(node.inputs[1])[0] <= 2 && (!Lifting::has(node, 3) || is_matrix_list(3)) &&
         is_filled_with(node, lifting, 4, static_cast<float>(input[0])) &&
         is_filled_with(node, lifting, 5, 0) && is_filled_with(node, lifting, 6, 0);
}

/// Returns part `index` of `parts` equal parts, with a row per gate unit in Keras' gate order.
Array gate_rows(const Array& all, std::size_t index, std::size_t parts, std::int64_t rows,
                bool is_lstm) {
  const auto total = rows * static_cast<std::int64_t>(parts);
  std::vector<std::size_t> order(rows);
  std::iota(order.begin(), order.end(), index * rows);
  // ONNX orders an LSTM's gates as input, output, forget, cell.
  if (is_lstm) std::rotate(order.begin() + (rows / 4), order.begin() + (rows / 2), order.end());
  return all.reshaped({total, static_cast<std::int64_t>(all.size()) / total}).select(order);
}

/// Combines the two biases that ONNX stores for each direction.
Array joint_bias(const Array& input, const Array& recurrent, bool kept_apart) {
  std::vector<float> values = input.to_floats();
  const std::vector<float> more = recurrent.to_floats();
  const std::int64_t width = std::ssize(values);
  if (kept_apart) {
    values.insert(values.end(), more.begin(), more.end());
    return {{2, width}, std::move(values)};
  }
  std::ranges::transform(values, more, values.begin(), std::plus<>());
  return {{width}, std::move(values)};
}

std::vector<Array> parameters_of(const OnnxNode& node, const Lifting& lifting, bool reset_after) {
  const Shape& shape = lifting.shape(node.inputs[1]);
  const auto directions = static_cast<std::size_t>(shape[0]);
  const auto part = [&](std::size_t operand, std::size_t index, std::size_t parts) {
    return gate_rows(*lifting.constant(node, operand), index, parts, shape[1], node.op == "LSTM");
  };
  std::vector<Array> parameters;
  for (std::size_t direction = 0; direction < directions; ++direction) {
    for (const std::size_t operand : {1U, 2U})
      parameters.push_back(part(operand, direction, directions).transposed({1, 0}));
    if (!Lifting::has(node, 3)) continue;
    parameters.push_back(joint_bias(part(3, 2 * direction, 2 * directions),
                                    part(3, (2 * direction) + 1, 2 * directions), reset_after));
  }
  return parameters;
}

/// Inverts parameters_of for one operand, given that operand's parameter for each direction.
std::vector<float> operand_from(std::span<const Array> directions, bool is_bias, bool is_lstm) {
  std::vector<float> values;
  for (const Array& parameter : directions) {
    std::vector<float> own = (is_bias ? parameter : parameter.transposed({1, 0})).to_floats();
    const std::ptrdiff_t gate = std::ssize(own) / 4;
    if (is_lstm) std::rotate(own.begin() + gate, own.end() - gate, own.end());
    // A combined bias is written as the input bias, and the recurrent bias as 0.
    if (is_bias && parameter.shape().size() == 1) own.resize(2 * own.size());
    values.insert(values.end(), own.begin(), own.end());
  }
  return values;
}

void note_origins(const OnnxNode& node, const GraphBuilder::Added& added, Lifting& lifting) {
  const std::size_t operands = Lifting::has(node, 3) ? 3 : 2;
  for (std::size_t operand = 1; operand <= operands; ++operand) {
    Names parameters;
    for (std::size_t i = operand - 1; i < added.parameters.size(); i += operands)
      parameters.push_back(
          lifting.builder.layer(added.name).parameter_name(added.parameters[i].name));
    lifting.stored.push_back(
        {node.outputs[0], operand, parameters, lifting.shape(node.inputs[operand]),
         [operand, is_lstm = node.op == "LSTM"](std::span<const Array> arrays) {
           return operand_from(arrays, operand == 3, is_lstm);
         }});
  }
}

}  // namespace

bool lift_recurrent(const OnnxNode& node, Lifting& lifting) {
  if ((node.op != "LSTM" && node.op != "GRU" && node.op != "RNN") || !is_usual(node, lifting))
    return false;
  const Shape& input = lifting.shape(node.inputs[0]);
  const bool both_ways = lifting.shape(node.inputs[1])[0] == 2;
  const std::int64_t units = lifting.shape(node.inputs[2])[2];
  const bool reset_after =
      node.op == "GRU" && node.attributes.value("linear_before_reset", Json(0)) != 0;
  Layer layer{.type = node.op == "RNN" ? "simple_rnn" : node.op,
              .inputs = {lifting.view(node.inputs[0], {input[0], input[2]})},
              .fields = {{"units", units},
                         {"return_sequences", true},
                         {"bidirectional", both_ways ? "concat" : "no"},
                         {"use_bias", Lifting::has(node, 3)},
                         {"reset_after", reset_after}}};
  if (lifting.is_from_pytorch()) {
    for (const char* field : {"kernel_initializer", "recurrent_initializer", "bias_initializer"})
      layer.fields[field] = uniform_within_root(units);
    layer.fields["unit_forget_bias"] = false;
  }
  const auto added = lifting.add(node, layer, parameters_of(node, lifting, reset_after));
  note_origins(node, added, lifting);
  const std::size_t states = node.op == "LSTM" ? 2 : 1;
  for (std::size_t i = 1; i < node.outputs.size(); ++i) {
    lifting.values[node.outputs[i]] =
        both_ways ? lifting.builder.add(added.name + "/states", "concatenate",
                                        {added.outputs[i], added.outputs[i + states]})
                  : added.outputs[i];
  }
  return true;
}

}  // namespace deepassay::onnx_import
