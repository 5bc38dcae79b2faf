#include "engine/network.hpp"

#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <map>

#include "core/interrupt.hpp"
#include "core/registry.hpp"
#include "engine/compute_scope.hpp"
#include "engine/engine.hpp"
#include "engine/rewrite.hpp"

namespace deepassay::engine {

Network::Network(const Graph& graph, const Weights& weights, const Device& device)
    : device_(device), inputs_(graph.inputs) {
  Graph running = needed_for_first_output(graph);
  if (!device.general_path) running = pool_before_relu(std::move(running));
  std::map<std::string, std::size_t> value_index;
  for (const GraphInput& input : inputs_) {
    value_index.emplace(input.name, value_index.size());
    values_per_row_ += element_count(input.shape);
  }
  for (const auto& [context, plan] : plan_graph(running)) {
    const Layer& layer = context.layer;
    const bool is_batch_norm = layer.type == "batch_norm";
    Node node{.name = layer.name,
              .operation = make_operation(context, device),
              .inference_only = layer.inference_only || (is_batch_norm && layer.is_fixed())};
    for (const std::string& input : layer.inputs) node.inputs.push_back(value_index.at(input));
    for (const ParameterSpec& spec : plan.parameters)
      node.parameters.push_back(load_parameter(layer, spec, weights));
    for (std::size_t i = 0; i <= plan.further_outputs.size(); ++i)
      value_index.emplace(layer.output_name(i), value_index.size());
    values_per_row_ += element_count(plan.output);
    for (const Shape& further : plan.further_outputs) values_per_row_ += element_count(further);
    uses_batch_statistics_ = uses_batch_statistics_ || (is_batch_norm && !node.inference_only);
    nodes_.push_back(std::move(node));
  }
  output_ = value_index.at(running.outputs[0]);
  if (!nodes_.empty() && running.layers.back().name == running.outputs[0] &&
      running.layers.back().type == "activation") {
    output_activation_ = running.output_activation();
  }
}

Tensor Network::load_parameter(const Layer& layer, const ParameterSpec& spec,
                               const Weights& weights) {
  const std::string name = layer.parameter_name(spec.name);
  const auto found = weights.find(name);
  if (found == weights.end() || found->second.shape() != spec.shape) {
    throw InputError("the weights lack {} of shape {}", quote(name), to_text(spec.shape));
  }
  const Parameter* shared = layer.shares.empty() ? nullptr : find_named(parameters_, name);
  if (shared != nullptr) return shared->value;
  parameters_.push_back(
      {name, spec, to_tensor(found->second, device_).set_requires_grad(spec.trainable)});
  return parameters_.back().value;
}

Output Network::forward(const DataView& data, std::span<const std::size_t> positions,
                        const Pass& pass, const Loss* loss) const {
  std::vector<Tensor> values;
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    Shape shape = inputs_[index].shape;
    shape.insert(shape.begin(), std::ssize(positions));
    const Tensor batch = host_tensor(shape);
    data.gather(index, positions, floats_of(batch),
                pass.training ? std::optional(pass.stream) : std::nullopt);
    values.push_back(to_device(batch, device_));
  }
  return forward(std::move(values), pass, loss);
}

Output Network::forward(std::vector<Tensor> inputs, const Pass& pass, const Loss* loss,
                        const Watcher& watch) const {
  std::vector<Tensor> values = std::move(inputs);
  const Pass inference;
  Output output;
  std::vector<Tensor> arguments;
  std::vector<Tensor> further;
  for (const Node& node : nodes_) {
    arguments.clear();
    for (const std::size_t input : node.inputs) arguments.push_back(values[input]);
    if (&node == &nodes_.back() && output_activation_) {
      output = {.scores = arguments[0], .activation = *output_activation_};
      if (loss != nullptr && reads_scores(*loss, output.activation)) return output;
    }
    further.clear();
    values.push_back(node.operation(
        {arguments, node.parameters, node.inference_only ? inference : pass, further}));
    if (watch) watch(node.name, values.back());
    values.insert(values.end(), further.begin(), further.end());
  }
  output.values = values[output_];
  return output;
}

Outcomes Network::evaluate(const DataView& data, const Task& task, const Loss& loss) const {
  const c10::NoGradGuard no_gradients;
  const std::size_t part = std::min<std::size_t>(256, rows_at_once());
  std::vector<float> outputs;
  std::vector<float> losses;
  for (std::size_t first = 0; first < data.size(); first += part) {
    throw_if_interrupted();
    const std::vector positions = index_range(first, std::min(first + part, data.size()));
    const Output output = forward(data, positions, Pass{});
    append_floats(outputs, output.values);
    append_floats(losses, row_losses(loss, target_tensor(data, positions, task, device_), output));
  }
  return Outcomes::of(task, std::move(outputs), std::move(losses));
}

std::size_t Network::rows_at_once(std::optional<std::size_t> activation_budget) const {
  // Splitting is exact, and fits the cache, unless batch normalisation sees only the parts.
  const std::size_t budget =
      activation_budget.value_or(uses_batch_statistics_ ? 32'000'000 : 4'000'000);
  return std::max<std::size_t>(1, budget / values_per_row_);
}

Weights Network::weights() const {
  Weights weights;
  for (const Parameter& parameter : parameters_) {
    weights[parameter.name] = Array(parameter.spec.shape, to_floats(parameter.value));
  }
  return weights;
}

Tensor target_tensor(const DataView& data, std::span<const std::size_t> positions, const Task& task,
                     const Device& device, std::optional<Stream> draws) {
  const Tensor targets =
      host_tensor({std::ssize(positions), static_cast<std::int64_t>(task.outputs)});
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const std::span<float> row = floats_of(targets).subspan(i * task.outputs, task.outputs);
    const std::span<const float> target = data.target(positions[i]);
    if (target.size() == row.size()) {
      data.read_target(positions[i], row, draws);
    } else {
      std::ranges::fill(row, 0.0F);
      row[static_cast<std::size_t>(target[0])] = 1;
    }
  }
  return to_device(targets, device);
}

std::vector<Tensor> gradients_of(const Tensor& result, const Tensor& weights,
                                 const std::vector<Tensor>& variables) {
  std::vector<Tensor> gradients(variables.size());
  if (result.requires_grad())
    gradients = torch::autograd::grad({result}, variables, {weights}, {}, false, true);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!gradients[i].defined()) gradients[i] = variables[i].new_zeros(variables[i].sizes());
  }
  return gradients;
}

Outcomes evaluate(const Evaluation& evaluation, const DataView& data, const Device& device) {
  const ComputeScope scope;
  return Network(evaluation.graph, evaluation.weights, device)
      .evaluate(data, evaluation.task, evaluation.loss);
}

Outcomes judge_outputs(std::vector<float> outputs, const Task& task, const Loss& loss,
                       const DataView& data) {
  const ComputeScope scope;
  const Tensor targets = target_tensor(data, index_range(0, data.size()), task, {});
  const Tensor values = to_tensor(Array(targets.sizes().vec(), outputs), {});
  return Outcomes::of(task, std::move(outputs),
                      to_floats(row_losses(loss, targets, {.values = values})));
}

Outcomes evaluate_constant(std::span<const float> output, const Task& task, const Loss& loss,
                           const DataView& data) {
  std::vector<float> outputs;
  for (std::size_t row = 0; row < data.size(); ++row)
    outputs.insert(outputs.end(), output.begin(), output.end());
  return judge_outputs(std::move(outputs), task, loss, data);
}

}  // namespace deepassay::engine
