#include "engine/network/layers/recurrent.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include <algorithm>

#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;
using Cell = Recurrence::Cell;

Activation named_activation(const std::string& name) {
  const std::string lower = to_lower(name);
  const Names known{"sigmoid", "tanh", "relu", "hardsigmoid", "softsign", "softplus"};
  Node::require(std::ranges::count(known, lower) > 0, "the activation " + quote(name));
  return activation_function(lower == "hardsigmoid" ? "hard_sigmoid" : lower);
}

void set_activations(In n, std::size_t direction, Recurrence& recurrence) {
  Names usual{"Sigmoid", "Tanh", "Tanh"};
  if (recurrence.cell == Cell::gru) usual.pop_back();
  if (recurrence.cell == Cell::simple) usual = {"Tanh"};
  Names own = usual;
  for (std::size_t i = 0; n.has_attribute("activations") && i < own.size(); ++i)
    own[i] = n.call.attributes.at("activations").get<Names>().at((direction * own.size()) + i);
  Node::require(own.size() < 3 || own[1] == own[2], "two different cell activations");
  recurrence.gate = named_activation(own[0]);
  recurrence.activation = named_activation(own.back());
}

/// Reorders gates from ONNX's order (input, output, forget, cell for an LSTM) to Keras'.
Tensor in_keras_order(const Tensor& stacked, Cell cell) {
  if (cell != Cell::lstm) return stacked;
  const Tensors gates = stacked.chunk(4);
  return at::cat({gates.at(0), gates.at(2), gates.at(3), gates.at(1)});
}

Recurrence recurrence_of(In n, std::int64_t direction) {
  Recurrence recurrence{.reset_after = n.flag("linear_before_reset"), .zero_masked_outputs = true};
  if (n.call.name != "LSTM") recurrence.cell = n.call.name == "GRU" ? Cell::gru : Cell::simple;
  set_activations(n, static_cast<std::size_t>(direction), recurrence);
  recurrence.kernel = in_keras_order(n[1][direction], recurrence.cell).t();
  recurrence.recurrent_kernel = in_keras_order(n[2][direction], recurrence.cell).t();
  if (!n.has(3)) return recurrence;
  const Tensors biases = n[3][direction].chunk(2);
  if (recurrence.reset_after) recurrence.recurrent_bias = biases.at(1);
  recurrence.bias = in_keras_order(recurrence.reset_after ? biases[0] : biases[0] + biases.at(1),
                                   recurrence.cell);
  return recurrence;
}

void refuse_rare_forms(In n) {
  Node::require(!n.has(7), "peepholes");
  for (const char* rare : {"clip", "activation_alpha", "activation_beta"})
    Node::require(!n.has_attribute(rare), quote(rare));
  Node::require(!n.flag("input_forget"), "coupled gates");
  Node::require(n[0].dim() == 3 && n[1].dim() == 3 && n[2].dim() == 3, "operands without 3 axes");
}

Tensors recurrent(In n) {
  refuse_rare_forms(n);
  const bool batch_first = n.flag("layout");
  const Tensor x = batch_first ? n[0] : n[0].transpose(0, 1);
  require_room({x.size(0), x.size(1), n[1].size(0), n[1].size(1)});
  std::vector<Tensors> results(n.call.name == "LSTM" ? 3 : 2);
  for (std::int64_t direction = 0; direction < n[1].size(0); ++direction) {
    const bool backwards = direction == 1 || n.word("direction", "forward") == "reverse";
    const auto in_order = [&](const Tensor& steps) { return backwards ? steps.flip(1) : steps; };
    Recurrence recurrence = recurrence_of(n, direction);
    if (n.has(4))
      recurrence.mask = in_order(at::arange(x.size(1), n[4].options()) < n[4].unsqueeze(1));
    Tensors states;
    for (std::size_t operand = 5; operand < results.size() + 4; ++operand) {
      states.push_back(n.has(operand) ? n[operand].select(batch_first ? 1 : 0, direction)
                                      : x.new_zeros({x.size(0), n[2].size(2)}));
    }
    results[0].push_back(in_order(recurrence.run(in_order(x), states)));
    for (std::size_t i = 0; i < states.size(); ++i) results[i + 1].push_back(states[i]);
  }
  const Tensor outputs = at::stack(results[0], 2);
  Tensors stacked{batch_first ? outputs : outputs.permute({1, 2, 0, 3})};
  for (std::size_t i = 1; i < results.size(); ++i)
    stacked.push_back(at::stack(results[i], batch_first ? 1 : 0));
  return stacked;
}

}  // namespace

OnnxKernels recurrent_operators() {
  return {{"LSTM", nullptr, {4}, recurrent},
          {"GRU", nullptr, {4}, recurrent},
          {"RNN", nullptr, {4}, recurrent}};
}

}  // namespace deepassay::engine::onnx
