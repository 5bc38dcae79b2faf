// This file plans the layers that have no parameters.
#include <numeric>

#include "engine/network/plan/planner.hpp"

namespace deepassay::engine {
namespace {

Bounds bounds_of(const NetworkNode& node) {
  if (node.layer.type != "activation") return {};
  const Json& fields = node.layer.fields;
  const Json& function = fields.at("function");
  if (function == "relu") return {.low = 0};
  return function == "relu6" ? Bounds{0, 6} : Bounds{};
}

/// Elementwise work leaves the cells in the order in which its first input has them in memory.
void plan_clamped_sum(Planner& planner, const NetworkNode& node) {
  const Shape order = planner.input(node).memory_order();
  std::vector<std::size_t> slots;
  slots.reserve(node.inputs.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i)
    slots.push_back(planner.slot_of(planner.input(node, i).permuted(order)));
  const NetworkNode* last = &node;
  const Bounds bounds = slots.size() == 1 ? bounds_of(node) : fuse_activation(planner, last);
  const View result = planner.append(clamped_sum_stage(bounds), slots,
                                     {planner.input(node).permuted(order).shape})[0];
  planner.define(*last, result.permuted(inverse_order(order)));
}

void plan_concatenation(Planner& planner, const NetworkNode& node) {
  const Shape order = planner.input(node).memory_order();
  const auto axis =
      static_cast<std::int64_t>(node.context().sample_axis(node.layer.get<std::int64_t>("axis")));
  std::vector<std::size_t> slots;
  slots.reserve(node.inputs.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i)
    slots.push_back(planner.slot_of(planner.input(node, i).permuted(order)));
  const Shape shape = View::contiguous(0, node.output_shape).permuted(order).shape;
  const std::size_t rows = element_count(
      {shape.begin(), shape.begin() + (std::ranges::find(order, axis) - order.begin())});
  planner.define(node, planner.append(concatenation_stage(rows), slots, {shape})[0].permuted(
                           inverse_order(order)));
}

void plan_global_mean(Planner& planner, const NetworkNode& node) {
  Shape axes(node.input_shapes[0].size() - 1);
  std::iota(axes.begin(), axes.end(), node.layout == Layout::channels_last ? 0 : 1);
  planner.define(node, plan_mean(planner, planner.input(node), axes, node.output_shape));
}

}  // namespace

Bounds fuse_activation(Planner& planner, const NetworkNode*& last) {
  const NetworkNode* next = planner.sole_reader(*last);
  if (next == nullptr || !bounds_of(*next).any()) return {};
  planner.skip(*std::exchange(last, next));
  return bounds_of(*last);
}

bool is_plain_sum(const NetworkNode& node) {
  if (node.input_shapes != std::vector(2, node.output_shape)) return false;
  return node.layer.type == "add" || is_sum_operator(node);
}

View plan_mean(Planner& planner, const View& view, const Shape& axes, const Shape& result) {
  Shape order = axes;
  for (std::int64_t axis = 0; axis < std::ssize(view.shape); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  const std::size_t slot = planner.slot_of(view.permuted(order));
  return planner.append(mean_stage(element_count(result)), slot, result);
}

bool plan_plain_layer(Planner& planner, const NetworkNode& node) {
  const Layer& layer = node.layer;
  const LayerTraits& traits = layer.traits();
  if (layer.type == "flatten" || layer.type == "reshape") {
    planner.define(node, planner.reshaped(planner.input(node), node.output_shape));
  } else if (layer.type == "permute") {
    auto order = layer.get<Shape>("dims");
    for (std::int64_t& axis : order)
      axis = static_cast<std::int64_t>(node.context().sample_axis(axis));
    planner.define(node, planner.input(node).permuted(order));
  } else if (bounds_of(node).any() || is_plain_sum(node)) {
    plan_clamped_sum(planner, node);
  } else if (layer.type == "concatenate") {
    plan_concatenation(planner, node);
  } else if (node.is_plain_dropout()) {
    const std::size_t slot = planner.slot_of(planner.input(node));
    planner.define(node, planner.append(dropout_stage(layer.name, layer.get<double>("rate")), slot,
                                        node.output_shape));
  } else if (traits.global_pooling && !traits.max_pooling && node.inputs.size() == 1) {
    plan_global_mean(planner, node);
  } else {
    return false;
  }
  return true;
}

}  // namespace deepassay::engine
