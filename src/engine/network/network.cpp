#include "engine/network/network.hpp"

#include <c10/core/GradMode.h>

#include <algorithm>
#include <map>

#include "core/interrupt.hpp"
#include "core/registry.hpp"
#include "engine/compute_scope.hpp"
#include "engine/engine.hpp"
#include "engine/network/rewrite.hpp"

namespace deepassay::engine {
namespace {

/// This many floats take 1 MB, which is the order of an L2 cache.
constexpr std::size_t cached_values = 250'000;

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
    const bool is_batch_norm = layer.type == "batch_norm";
    NetworkNode node{.layer = layer,
                     .layout = context.layout,
                     .input_shapes = context.inputs,
                     .output_shape = plan.output,
                     .further_shapes = plan.further_outputs,
                     .operation = make_operation(context, device),
                     .output = value_index.size(),
                     .inference_only = layer.inference_only || (is_batch_norm && layer.is_fixed())};
    for (const std::string& input : layer.inputs) node.inputs.push_back(value_index.at(input));
    for (const ParameterSpec& spec : plan.parameters)
      node.parameters.push_back(load_parameter(layer, spec, weights));
    for (std::size_t i = 0; i <= plan.further_outputs.size(); ++i)
      value_index.emplace(layer.output_name(i), value_index.size());
    values_per_row_ += element_count(plan.output);
    for (const Shape& further : plan.further_outputs) values_per_row_ += element_count(further);
    uses_batch_statistics_ = uses_batch_statistics_ || layer.uses_batch_statistics();
    nodes_.push_back(std::move(node));
  }
  output_ = value_index.at(running.outputs[0]);
  output_shape_ = output_shape(running);
  if (!nodes_.empty() && running.layers.back().name == running.outputs[0] &&
      running.layers.back().type == "activation") {
    output_activation_ = running.output_activation();
  }
  is_sequential_ = inputs_.size() == 1 && output_ == nodes_.size() && engine::is_sequential(nodes_);
  for (const GraphParameter& parameter : parameters_of(running)) {
    if (parameter.layer->type != "embedding")
      packed_weights_ += element_count(parameter.spec.shape);
  }
  suits_a_plan_ = device.uses_cpu_kernels() && packed_weights_ <= Plan::most_parameters;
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

std::span<const NetworkNode> Network::nodes_before_output() const {
  return std::span(nodes_).first(nodes_.size() - (output_activation_ ? 1 : 0));
}

std::string_view Network::output_activation() const {
  return output_activation_ ? std::string_view(*output_activation_) : "linear";
}

Output Network::output_of(const Tensor& scores, const Loss* loss) const {
  Output output{scores, output_activation()};
  if (loss != nullptr && reads_scores(*loss, output.activation)) return output;
  output.values = output_activation_ ? nodes_.back().apply(scores, {}) : scores;
  return output;
}

std::unique_ptr<Plan> Network::make_plan(bool for_training) const {
  const std::size_t scores = output_activation_ ? nodes_.back().inputs[0] : output_;
  return std::make_unique<Plan>(PlannedGraph{inputs_, nodes_before_output(), parameters_, scores},
                                for_training);
}

bool Network::infers_by_plan(const Pass& pass) const {
  return suits_a_plan_ && !pass.training && !c10::GradMode::is_enabled();
}

Output Network::infer_by_plan(std::size_t rows, const InputWriter& write) const {
  std::unique_ptr<Plan> plan;
  if (const std::scoped_lock lock(plans_mutex_); !idle_plans_.empty()) {
    plan = std::move(idle_plans_.back());
    idle_plans_.pop_back();
  }
  if (!plan) plan = make_plan(false);
  Shape shape = output_shape_;
  shape.insert(shape.begin(), static_cast<std::int64_t>(rows));
  const Tensor scores = host_tensor(shape);
  auto next = floats_of(scores).begin();
  // A few rows at a time keep the activations in the cache. But each part reads all the weights,
  // and a recurrent layer reads them again in each step.
  const auto is_recurrent = [](const NetworkNode& node) { return node.layer.traits().recurrent; };
  const std::size_t part =
      std::max<std::size_t>(std::ranges::any_of(nodes_, is_recurrent) ? 48 : 1,
                            std::max(cached_values, packed_weights_) / plan->values_per_row());
  for (std::size_t first = 0; first < rows; first += part) {
    const std::size_t count = std::min(part, rows - first);
    plan->set_rows(count);
    for (std::size_t i = 0; i < inputs_.size(); ++i) write(i, first, count, plan->input(i));
    next = std::ranges::copy(plan->forward({}), next).out;
  }
  const std::scoped_lock lock(plans_mutex_);
  idle_plans_.push_back(std::move(plan));
  return output_of(scores);
}

Output Network::forward(const Rows& rows, const Pass& pass, const Loss* loss,
                        const Watcher& watch) const {
  if (!watch && infers_by_plan(pass)) {
    return infer_by_plan(rows.positions.size(),
                         [&](std::size_t input, std::size_t first, std::size_t count, Values to) {
                           rows.data.gather(input, rows.positions.subspan(first, count), to);
                         });
  }
  std::vector<Tensor> values;
  values.reserve(inputs_.size());
  for (const GraphInput& input : inputs_)
    values.push_back(input_tensor({&rows, 1}, values.size(), input.shape, device_));
  return forward(std::move(values), pass, loss, watch);
}

Output Network::forward(std::vector<Tensor> inputs, const Pass& pass, const Loss* loss,
                        const Watcher& watch) const {
  if (!watch && infers_by_plan(pass)) {
    return infer_by_plan(inputs[0].size(0),
                         [&](std::size_t input, std::size_t first, std::size_t count, Values to) {
                           copy_floats(inputs[input].narrow(0, static_cast<std::int64_t>(first),
                                                            static_cast<std::int64_t>(count)),
                                       to);
                         });
  }
  std::vector<Tensor> values = std::move(inputs);
  Output output;
  std::vector<Tensor> arguments;
  for (const NetworkNode& node : nodes_) {
    arguments.clear();
    for (const std::size_t input : node.inputs) arguments.push_back(values[input]);
    if (&node == &nodes_.back() && output_activation_) {
      output = {.scores = arguments[0], .activation = *output_activation_};
      if (loss != nullptr && reads_scores(*loss, output.activation)) return output;
    }
    std::ranges::move(node.run(arguments, pass), std::back_inserter(values));
    if (watch) watch(node.layer.name, values[node.output]);
  }
  output.values = values[output_];
  return output;
}

Outcomes Network::evaluate(const DataView& data, const Task& task, const Loss& loss) const {
  const c10::NoGradGuard no_gradients;
  // The cap bounds the buffers of small networks, for which the budget allows very many rows.
  const std::size_t part = std::min<std::size_t>(256, rows_at_once());
  Outcomes outcomes;
  for (std::size_t first = 0; first < data.size(); first += part) {
    throw_if_interrupted();
    const std::vector positions = index_range(first, std::min(first + part, data.size()));
    const Output output = forward(Rows{data, positions}, Pass{});
    const Tensor losses =
        row_losses(loss, task, target_tensor(Rows{data, positions}, task, device_), output);
    const std::size_t width = data.targets.size() / data.size();
    outcomes.append(
        Outcomes::of(task, to_floats(output.values), to_floats(losses),
                     std::span(data.targets).subspan(first * width, positions.size() * width)));
  }
  return outcomes;
}

std::size_t Network::rows_at_once(std::optional<std::size_t> activation_budget) const {
  // Small parts fit the CPU's cache, but on a GPU they only add kernel launches. Rounding in
  // inference depends on the part size, so the size stays larger with batch normalisation.
  const bool keeps_whole = uses_batch_statistics_ || device_.uses_gpu_path();
  const std::size_t budget = activation_budget.value_or(keeps_whole ? 32'000'000 : 4'000'000);
  return std::max<std::size_t>(1, budget / values_per_row_);
}

Weights Network::weights() const {
  Weights weights;
  for (const Parameter& parameter : parameters_) {
    weights[parameter.name] = Array(parameter.spec.shape, to_floats(parameter.value));
  }
  return weights;
}

Outcomes evaluate(const Evaluation& evaluation, const DataView& data, const Device& device) {
  const ComputeScope scope;
  return Network(evaluation.graph, evaluation.weights, device)
      .evaluate(data, evaluation.task, evaluation.loss);
}

Outcomes judge_outputs(std::vector<float> outputs, const Task& task, const Loss& loss,
                       const DataView& data) {
  const ComputeScope scope;
  const Tensor targets = target_tensor(Rows{data, index_range(0, data.size())}, task, {});
  const Tensor values =
      to_tensor(Array({targets.size(0), static_cast<std::int64_t>(task.outputs)}, outputs), {});
  return Outcomes::of(task, std::move(outputs),
                      to_floats(row_losses(loss, task, targets, {.values = values})), data.targets);
}

Outcomes evaluate_constant(std::span<const float> output, const Task& task, const Loss& loss,
                           const DataView& data) {
  // The scores of every pixel of a set need not fit in memory, so a part holds at most 16 MB.
  const std::size_t part = std::max<std::size_t>(1, 4'000'000 / output.size());
  Outcomes outcomes;
  for (std::size_t first = 0; first < data.size(); first += part) {
    const DataView rows = data.select(index_range(first, std::min(first + part, data.size())));
    std::vector<float> outputs;
    for (std::size_t row = 0; row < rows.size(); ++row)
      outputs.insert(outputs.end(), output.begin(), output.end());
    outcomes.append(judge_outputs(std::move(outputs), task, loss, rows));
  }
  return outcomes;
}

}  // namespace deepassay::engine
