#include "model/builder.hpp"

#include <algorithm>
#include <utility>

#include "core/registry.hpp"

namespace deepassay {

GraphBuilder::GraphBuilder(Layout layout, MaskRule rule) : graph_{.layout = layout}, rule_(rule) {}

std::string GraphBuilder::free_name(std::string name) const {
  // Names must not contain "/#", which marks a layer's additional outputs.
  for (auto at = name.find("/#"); at != std::string::npos; at = name.find("/#")) name[at + 1] = '_';
  if (name.empty()) name = "unnamed";
  std::string free = name;
  for (int use = 2; has(free) || has(free + "/activation"); ++use)
    free = fmt::format("{}~{}", name, use);
  return free;
}

std::string GraphBuilder::add_input(const std::string& name, const Shape& shape) {
  check_size(shape, max_layer_values, "input");
  if (std::ranges::any_of(shape, [](std::int64_t length) { return length < 1; }))
    throw InputError("its input {} has the empty shape {}", quote(name), to_text(shape));
  graph_.inputs.push_back({free_name(name), shape});
  shapes_[graph_.inputs.back().name] = shape;
  return graph_.inputs.back().name;
}

LayerPlan GraphBuilder::append(const Layer& layer) {
  if (graph_.layers.size() == max_nodes)
    throw InputError("it has more than the limit of {} nodes", max_nodes);
  LayerPlan plan = plan_layer(layer, graph_.layout, shapes_).plan;
  graph_.layers.push_back(layer);
  return plan;
}

std::string GraphBuilder::add_helper(const Layer& of, const std::string& type, const Names& inputs,
                                     const Json& fields) {
  const Layer helper{free_name(of.name + "/mask"), type, inputs, layer_type(type).complete(fields),
                     of.owner};
  append(helper);
  return helper.name;
}

GraphBuilder::Added GraphBuilder::add(NewLayer wanted) {
  Layer& layer = wanted.layer;
  const LayerType& type = layer_type(layer.type);
  layer.type = type.name;
  layer.name = free_name(layer.name);
  if (layer.owner.empty()) layer.owner = layer.name;
  layer.fields = type.complete(layer.fields);
  attach_masks(layer, type);
  const ActivityPenalty activity = std::exchange(layer.activity, {});
  LayerPlan plan = append(layer);
  Added added{layer.name, {}, std::move(plan.parameters)};
  for (std::size_t i = 0; i <= plan.further_outputs.size(); ++i)
    added.outputs.push_back(layer.output_name(i));
  if (type.has_activation) {
    const Layer activation{.name = layer.name + "/activation",
                           .type = "activation",
                           .inputs = {layer.name},
                           .fields = layer_type("activation").complete(wanted.activation),
                           .owner = layer.owner,
                           .shares = layer.shares.empty() ? "" : layer.shares + "/activation"};
    append(activation);
    added.outputs[0] = activation.name;
  }
  graph_.layers.back().activity = activity;
  set_mask(added.outputs[0], output_mask(layer, type));
  return added;
}

std::string GraphBuilder::add(const std::string& name, const std::string& type, const Names& inputs,
                              const Json& fields) {
  return add({{name, type, inputs, fields}}).outputs[0];
}

std::optional<std::string> GraphBuilder::mask(const std::string& value) const {
  const auto found = masks_.find(value);
  return found == masks_.end() ? std::nullopt : std::optional(found->second);
}

void GraphBuilder::set_mask(const std::string& value, const std::optional<std::string>& mask) {
  masks_.erase(value);
  if (mask) masks_[value] = *mask;
}

void GraphBuilder::attach_masks(Layer& layer, const LayerType& type) const {
  if (type.masking != Masking::reads) return;
  // A type's first roles are the masks of its inputs, in order.
  for (std::size_t i = 0; i < std::min(layer.operand_count(), type.most_inputs); ++i) {
    const std::optional<std::string> found = mask(layer.inputs[i]);
    if (!found || layer.input_for(type.roles[i])) continue;
    layer.inputs.push_back(*found);
    layer.roles.push_back(type.roles[i]);
  }
}

std::optional<std::string> GraphBuilder::output_mask(const Layer& layer, const LayerType& type) {
  if (layer.fields.value("mask_zero", false)) return add_helper(layer, "mask", layer.inputs);
  if (layer.type == "masking" && shape(layer.name).size() > 1) {
    return add_helper(layer, "mask", layer.inputs,
                      {{"mask_value", layer.fields.at("mask_value")}, {"any_feature", true}});
  }
  if (type.masking == Masking::passes)
    return type.merges() ? merged_mask(layer) : mask(layer.inputs[0]);
  const bool keeps_steps =
      layer.fields.value("return_sequences", layer.type == "multi_head_attention");
  if (!keeps_steps) return std::nullopt;
  const std::optional<std::size_t> own = layer.input_for(type.roles[0]);
  return own ? std::optional(layer.inputs[*own]) : std::nullopt;
}

std::optional<std::string> GraphBuilder::merged_mask(const Layer& layer) {
  Names masks;
  for (const std::string& input : layer.inputs) {
    if (const std::optional<std::string> found = mask(input)) masks.push_back(*found);
  }
  const bool all_masked = masks.size() == layer.inputs.size();
  if (masks.empty()) return std::nullopt;
  if (layer.type == "concatenate" && shape(layer.name).size() == 2 &&
      shape(layer.name)[0] != shape(layer.inputs[0])[0]) {
    masks.clear();
    for (const std::string& input : layer.inputs) {
      // No real time step equals this mask value, so the mask keeps every step.
      const Json keep_all{{"mask_value", -3e38}, {"any_feature", true}};
      const std::optional<std::string> found = mask(input);
      masks.push_back(found ? *found : add_helper(layer, "mask", {input}, keep_all));
    }
    return add_helper(layer, "concatenate", masks);
  }
  if (rule_ == MaskRule::keras_3 && !all_masked) return std::nullopt;
  if (std::ranges::count(masks, masks[0]) == std::ssize(masks)) return masks[0];
  return add_helper(layer, rule_ == MaskRule::keras_3 ? "maximum" : "minimum", masks);
}

Layer& GraphBuilder::layer(std::string_view name) {
  return get_named(graph_.layers, name, "layer");
}

Graph GraphBuilder::finish(const std::string& output) const {
  Graph graph = graph_;
  graph.outputs = {output};
  graph = needed_for_first_output(std::move(graph));
  if (const std::size_t parameters = parameter_count(graph); parameters > max_parameters) {
    throw InputError("it has {} parameters, over the limit of {}", parameters, max_parameters);
  }
  return graph;
}

}  // namespace deepassay
