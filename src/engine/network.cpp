#include "engine/network.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <map>

#include "core/interrupt.hpp"
#include "core/registry.hpp"
#include "engine/compute_scope.hpp"
#include "engine/engine.hpp"
#include "engine/rewrite.hpp"

namespace deepassay::engine {
namespace {

struct Implementation {
  std::string_view name;
  Operation (*make)(const LayerContext&, const Device&);
};

constexpr std::array implementations{
    Implementation{"dense", make_dense},
    Implementation{"conv2d", make_conv2d},
    Implementation{"max_pool2d", make_max_pool2d},
    Implementation{"average_pool2d", make_average_pool2d},
    Implementation{"global_max_pool2d", make_global_max_pool2d},
    Implementation{"global_average_pool2d", make_global_average_pool2d},
    Implementation{"dropout", make_dropout},
    Implementation{"batch_norm", make_batch_norm},
    Implementation{"activation", make_activation},
    Implementation{"flatten", make_flatten},
    Implementation{"add", make_add},
    Implementation{"concatenate", make_concatenate},
};

Parameter load_parameter(const Layer& layer, const ParameterSpec& spec, const Weights& weights,
                         const Device& device) {
  const std::string name = layer.name + "/" + spec.name;
  const auto found = weights.find(name);
  if (found == weights.end() || found->second.shape() != spec.shape) {
    throw InputError("the weights lack {} of shape {}", quote(name), to_text(spec.shape));
  }
  return {name, spec, to_tensor(found->second, device).set_requires_grad(spec.trainable)};
}

void append(std::vector<float>& all, const Tensor& part) {
  const std::vector<float> values = to_floats(part);
  all.insert(all.end(), values.begin(), values.end());
}

}  // namespace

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
    Node node{get_named(implementations, layer.type, "layer type").make(context, device)};
    for (const std::string& input : layer.inputs) node.inputs.push_back(value_index.at(input));
    for (const ParameterSpec& spec : plan.parameters) {
      parameters_.push_back(load_parameter(layer, spec, weights, device));
      node.parameters.push_back(parameters_.back().value);
    }
    nodes_.push_back(std::move(node));
    value_index.emplace(layer.name, value_index.size());
    values_per_row_ += element_count(plan.output);
    uses_batch_statistics_ = uses_batch_statistics_ || layer.type == "batch_norm";
  }
  if (running.layers.back().type == "activation") output_activation_ = running.output_activation();
}

Output Network::forward(const DataView& data, std::span<const std::size_t> positions,
                        const Pass& pass, const Loss* loss) const {
  std::vector<Tensor> values;
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    Shape shape = inputs_[index].shape;
    shape.insert(shape.begin(), std::ssize(positions));
    const Tensor batch = host_tensor(shape);
    data.gather(index, positions, floats_of(batch));
    values.push_back(to_device(batch, device_));
  }
  Output output;
  std::vector<Tensor> arguments;
  for (const Node& node : nodes_) {
    arguments.clear();
    for (const std::size_t input : node.inputs) arguments.push_back(values[input]);
    if (&node == &nodes_.back() && output_activation_) {
      output = {.scores = arguments[0], .activation = *output_activation_};
      if (loss != nullptr && reads_scores(*loss, output.activation)) return output;
    }
    values.push_back(node.operation({arguments, node.parameters, pass}));
  }
  output.values = values.back();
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
    append(outputs, output.values);
    append(losses, row_losses(loss, target_tensor(data, positions, task, device_), output));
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
                     const Device& device) {
  const Tensor targets =
      host_tensor({std::ssize(positions), static_cast<std::int64_t>(task.outputs)});
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const std::span<float> row = floats_of(targets).subspan(i * task.outputs, task.outputs);
    const std::span<const float> target = data.target(positions[i]);
    if (target.size() == row.size()) {
      std::ranges::copy(target, row.begin());
    } else {
      std::ranges::fill(row, 0.0F);
      row[static_cast<std::size_t>(target[0])] = 1;
    }
  }
  return to_device(targets, device);
}

Outcomes evaluate(const Evaluation& evaluation, const DataView& data, const Device& device) {
  const ComputeScope scope;
  return Network(evaluation.graph, evaluation.weights, device)
      .evaluate(data, evaluation.task, evaluation.loss);
}

Outcomes evaluate_constant(std::span<const float> output, const Task& task, const Loss& loss,
                           const DataView& data) {
  const ComputeScope scope;
  const Tensor targets = target_tensor(data, index_range(0, data.size()), task, {});
  const Array row({std::ssize(output)}, std::vector(output.begin(), output.end()));
  const Tensor values = to_tensor(row, {}).expand_as(targets);
  return Outcomes::of(task, to_floats(values),
                      to_floats(row_losses(loss, targets, {.values = values})));
}

}  // namespace deepassay::engine
