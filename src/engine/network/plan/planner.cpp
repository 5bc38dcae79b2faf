#include "engine/network/plan/planner.hpp"

#include <numeric>

namespace deepassay::engine {

Planner::Planner(const PlannedGraph& graph, bool for_training)
    : graph_(graph),
      for_training_(for_training),
      sources_(graph.nodes.empty()
                   ? graph.inputs.size()
                   : graph.nodes.back().output + 1 + graph.nodes.back().further_shapes.size()),
      readers_(sources_.size()),
      views_(sources_.size()),
      is_done_(graph.nodes.size()) {
  std::iota(sources_.begin(), sources_.end(), 0);
  for (const NetworkNode& node : graph.nodes) {
    shares_parameters_ = shares_parameters_ || !node.layer.shares.empty();
    if (does_nothing(node)) {
      sources_[node.output] = sources_[node.inputs[0]];
      skip(node);
    } else {
      for (const std::size_t value : node.inputs) readers_[sources_[value]].push_back(&node);
    }
    if (is_penalised(node)) readers_[sources_[node.output]].push_back(nullptr);
  }
  readers_[sources_[graph.output]].push_back(nullptr);
  for (const GraphInput& input : graph.inputs) {
    views_[steps_.slots.size()] = View::contiguous(steps_.slots.size(), input.shape);
    steps_.slots.push_back({element_count(input.shape)});
  }
  if (!for_training) return;
  for (const Tensor& value : trainable_values(graph.parameters)) {
    gradients_[value.unsafeGetTensorImpl()] =
        steps_.gradients.emplace_back(tensor_with_slack(value.sizes().vec()));
  }
}

bool Planner::does_nothing(const NetworkNode& node) const {
  const Layer& layer = node.layer;
  if (layer.type == "activation") return layer.fields.at("function") == "linear";
  return layer.type == "dropout" &&
         (!for_training_ || node.inference_only || layer.get<double>("rate") == 0);
}

bool Planner::is_penalised(const NetworkNode& node) const {
  return for_training_ && node.layer.activity.factors.any();
}

Steps Planner::finish() && {
  for (const NetworkNode& node : graph_.nodes) {
    if (!is_done_[index_of(node)] && !plan_weighted_layer(*this, node) &&
        !plan_sequence_layer(*this, node) && !plan_plain_layer(*this, node) &&
        !plan_operator(*this, node))
      fall_back(node);
    if (!is_penalised(node)) continue;
    const View& view = view_of(node.output);
    append(activity_penalty_stage(node.layer.activity),
           std::vector{slot_of(view.permuted(view.memory_order()))}, {});
  }
  steps_.output = slot_of(view_of(graph_.output));
  if (for_training_) fuse_batch_norms(steps_);
  return std::move(steps_);
}

const View& Planner::view_of(std::size_t value) const {
  const std::optional<View>& view = views_[sources_[value]];
  if (!view) throw std::logic_error("a value is read before it is planned");
  return *view;
}

bool Planner::is_ready(const NetworkNode& node, std::size_t index) const {
  return views_[sources_[node.inputs[index]]].has_value();
}

bool Planner::reads(const NetworkNode& reader, std::size_t index, const NetworkNode& node) const {
  return sources_[reader.inputs[index]] == node.output;
}

bool Planner::is_read(const NetworkNode& node, std::size_t index) const {
  return !readers_[node.output + index].empty();
}

const NetworkNode* Planner::sole_reader(const NetworkNode& node) const {
  return readers_[node.output].size() == 1 ? readers_[node.output][0] : nullptr;
}

void Planner::define(const NetworkNode& node, View view, std::size_t index) {
  skip(node);
  views_[node.output + index] = std::move(view);
}

std::size_t Planner::slot_of(const View& view) {
  if (view.is_contiguous() && element_count(view.shape) == steps_.slots[view.slot].size)
    return view.slot;
  const View cells = view.shape.empty() ? View{view.slot, {1}, {1}, view.offset} : view;
  return append(copy_stage(cells), view.slot, view.shape).slot;
}

View Planner::reshaped(const View& view, const Shape& shape) {
  const std::optional<View> same_cells = view.reshaped(shape);
  return same_cells ? *same_cells : View::contiguous(slot_of(view), shape);
}

Tensor Planner::gradient_of(const Tensor& parameter) {
  const auto found = gradients_.find(parameter.unsafeGetTensorImpl());
  if (found == gradients_.end()) return {};
  next_is_trained_ = true;
  return found->second;
}

bool Planner::leave_gradient_to_stage(const Tensor& parameter) {
  const Tensor gradient = gradient_of(parameter);
  if (!gradient.defined() || shares_parameters_) return false;
  steps_.overwritten.insert(gradient.unsafeGetTensorImpl());
  return true;
}

UsedRows* Planner::gradient_rows(const Tensor& table) {
  const Tensor gradient = gradient_of(table);
  if (!gradient.defined()) return nullptr;
  return &steps_.gradient_rows.try_emplace(gradient.unsafeGetTensorImpl(), table.size(0))
              .first->second;
}

StageParameters Planner::parameters(const Tensor& kernel, const Tensor& bias,
                                    std::size_t input_slot) {
  const auto floats = [](const Tensor& tensor) {
    return tensor.defined() ? floats_of(tensor) : Values();
  };
  return {floats(kernel), floats(bias), floats(gradient_of(kernel)), floats(gradient_of(bias)),
          steps_.slots[input_slot].needs_gradient};
}

std::vector<View> Planner::append(StagePointer stage, std::vector<std::size_t> inputs,
                                  const std::vector<Shape>& outputs) {
  Step step{std::move(stage), std::move(inputs), {}, std::exchange(next_is_trained_, false)};
  const bool needs_gradient =
      step.is_trained || std::ranges::any_of(step.inputs, [&](std::size_t slot) {
        return steps_.slots[slot].needs_gradient;
      });
  std::vector<View> views;
  for (const Shape& shape : outputs) {
    views.push_back(View::contiguous(step.outputs.emplace_back(steps_.slots.size()), shape));
    steps_.slots.push_back({element_count(shape), needs_gradient});
  }
  steps_.steps.push_back(std::move(step));
  return views;
}

void Planner::fall_back(const NetworkNode& node) {
  std::vector<View> inputs;
  std::vector<std::size_t> slots;
  slots.reserve(node.inputs.size());
  for (const std::size_t value : node.inputs)
    slots.push_back(inputs.emplace_back(view_of(value)).slot);
  std::vector<Shape> shapes{node.output_shape};
  shapes.insert(shapes.end(), node.further_shapes.begin(), node.further_shapes.end());
  std::vector<View> outputs;
  outputs.reserve(shapes.size());
  for (const Shape& shape : shapes)
    outputs.push_back(View::contiguous(steps_.slots.size() + outputs.size(), shape));
  // Channels-first images stay channels-last in memory, where the stages around this one want them.
  if (node.layout == Layout::channels_first && inputs[0].shape.size() == shapes[0].size()) {
    const Shape order = inputs[0].memory_order();
    outputs[0] = View::contiguous(outputs[0].slot, outputs[0].permuted(order).shape)
                     .permuted(inverse_order(order));
  }
  std::vector<Tensor> gradients;
  gradients.reserve(node.parameters.size());
  for (const Tensor& parameter : node.parameters) gradients.push_back(gradient_of(parameter));
  append(libtorch_stage(node, inputs, outputs, gradients), slots, shapes);
  for (std::size_t i = 0; i < outputs.size(); ++i) define(node, outputs[i], i);
}

Steps plan_steps(const PlannedGraph& graph, bool for_training) {
  return Planner(graph, for_training).finish();
}

}  // namespace deepassay::engine
