#include "model/graph.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>

#include "core/registry.hpp"

namespace deepassay {
namespace {

void check_inputs(const Layer& layer, const LayerType& type) {
  if (layer.roles.size() >= layer.inputs.size() || layer.operand_count() < type.least_inputs ||
      layer.operand_count() > type.most_inputs) {
    std::string wanted = type.merges() ? "two or more inputs" : "one input";
    if (type.merges() && type.most_inputs != any_number)
      wanted = type.most_inputs == 2 ? "two inputs" : "two or three inputs";
    throw InputError("it takes {}, but has {}", wanted, layer.inputs.size());
  }
  for (const std::string& role : layer.roles) {
    if (std::ranges::count(type.roles, role) == 0) throw InputError("it takes no {}", quote(role));
  }
}

void check_output(const Shape& shape) {
  if (std::ranges::any_of(shape, [](std::int64_t length) { return length < 1; }))
    throw InputError("its output {} would be empty", to_text(shape));
  check_size(shape, max_layer_values, "output");
}

PlannedLayer plan_outline(const Layer& layer, Layout layout, Shapes& shapes) {
  LayerPlan plan{shapes[layer.name] = layer.get<Shape>("shape")};
  if (const auto count = layer.get<std::int64_t>("parameters"); count > 0)
    plan.parameters.push_back({.name = "weights", .shape = {count}, .trainable = !layer.frozen});
  return {{layer, {}, layout}, std::move(plan)};
}

PlannedLayer plan_unnamed(const Layer& layer, Layout layout, Shapes& shapes) {
  if (layer.outline) return plan_outline(layer, layout, shapes);
  const LayerType& type = layer_type(layer.type);
  check_inputs(layer, type);
  const std::string own_layout = layer.fields.value("data_format", "model");
  if (own_layout != "model")
    layout = own_layout == "channels_first" ? Layout::channels_first : Layout::channels_last;
  LayerContext context{layer, {}, layout};
  for (const std::string& input : layer.inputs) {
    if (!shapes.contains(input)) throw InputError("its input {} is not above it", quote(input));
    context.inputs.push_back(shapes.at(input));
    if (context.inputs.back().empty() && !type.takes_scalars)
      throw InputError("its input {} has no axis but the batch", quote(input));
  }
  LayerPlan plan = type.plan(context);
  for (ParameterSpec& spec : plan.parameters) {
    check_size(spec.shape, max_parameters, spec.name);
    spec.trainable = spec.trainable && !layer.frozen;
  }
  for (std::size_t i = 0; i <= plan.further_outputs.size(); ++i) {
    const Shape& output = i == 0 ? plan.output : plan.further_outputs[i - 1];
    check_output(output);
    if (!shapes.emplace(layer.output_name(i), output).second) throw InputError("its name is taken");
  }
  return {std::move(context), std::move(plan)};
}

Json describe(const Layer& layer) {
  Json json{{"name", layer.name},
            {"type", layer.type},
            {"inputs", layer.inputs},
            {"fields", layer.fields}};
  for (const Field& field :
       layer.outline ? std::span<const Field>() : layer_type(layer.type).fields) {
    const std::string key(field.name);
    if (field.late && layer.fields.at(key) == field.fallback) json["fields"].erase(key);
  }
  if (!layer.roles.empty()) json["roles"] = layer.roles;
  if (!layer.shares.empty()) json["shares"] = layer.shares;
  if (layer.frozen) json["frozen"] = true;
  if (layer.pretrained) json["pretrained"] = true;
  if (layer.inference_only) json["inference_only"] = true;
  if (layer.activity.factors.any()) {
    json["activity_regularizer"] = layer.activity.factors;
    if (layer.activity.is_summed) json["activity_regularizer"]["reduction"] = "sum";
  }
  return json;
}

}  // namespace

void check_size(const Shape& shape, std::size_t limit, std::string_view what) {
  // Real layers have far fewer axes, so more than this indicate a damaged model.
  constexpr std::size_t most_axes = 12;
  if (shape.size() > most_axes)
    throw InputError("its {} has more than the limit of {} axes", what, most_axes);
  double size = 1;  // A double cannot overflow here.
  for (const std::int64_t length : shape) size *= std::max(1.0, static_cast<double>(length));
  if (size <= static_cast<double>(limit)) return;
  throw InputError("its {} {} has more than the limit of {} values", what, to_text(shape), limit);
}

const Layer& Graph::layer(std::string_view name) const { return get_named(layers, name, "layer"); }

std::string Graph::output_activation() const {
  const Layer* last = find_named(layers, outputs.at(0));
  return last != nullptr && last->type == "activation" ? last->get<std::string>("function")
                                                       : "linear";
}

void to_json(Json& json, const Graph& graph) {
  json = {{"layout", graph.layout == Layout::channels_last ? "channels_last" : "channels_first"},
          {"inputs", Json::array()},
          {"layers", Json::array()},
          {"outputs", graph.outputs}};
  for (const GraphInput& input : graph.inputs) {
    json["inputs"].push_back({{"name", input.name}, {"shape", input.shape}});
  }
  for (const Layer& layer : graph.layers) json["layers"].push_back(describe(layer));
}

PlannedLayer plan_layer(const Layer& layer, Layout layout, Shapes& shapes) {
  try {
    return plan_unnamed(layer, layout, shapes);
  } catch (const InputError& error) {
    throw InputError("layer {} does not fit: {}", quote(layer.owner), error.what());
  }
}

std::vector<PlannedLayer> plan_graph(const Graph& graph) {
  Shapes shapes;
  for (const GraphInput& input : graph.inputs) {
    check_size(input.shape, max_layer_values, "input");
    shapes[input.name] = input.shape;
  }
  std::vector<PlannedLayer> planned;
  planned.reserve(graph.layers.size());
  for (const Layer& layer : graph.layers)
    planned.push_back(plan_layer(layer, graph.layout, shapes));
  return planned;
}

std::vector<GraphParameter> parameters_of(const Graph& graph) {
  std::vector<GraphParameter> parameters;
  for (const auto& [context, plan] : plan_graph(graph)) {
    if (!context.layer.shares.empty()) continue;
    for (const ParameterSpec& spec : plan.parameters)
      parameters.push_back({context.layer.parameter_name(spec.name), &context.layer, spec});
  }
  return parameters;
}

Shape output_shape(const Graph& graph) {
  Shapes shapes;
  for (const GraphInput& input : graph.inputs) shapes[input.name] = input.shape;
  for (const Layer& layer : graph.layers) plan_layer(layer, graph.layout, shapes);
  const auto found = shapes.find(graph.outputs.at(0));
  if (found == shapes.end())
    throw InputError("no layer gives its output {}", quote(graph.outputs[0]));
  return found->second;
}

std::size_t parameter_count(const Graph& graph) {
  std::size_t count = 0;
  for (const GraphParameter& parameter : parameters_of(graph))
    count += element_count(parameter.spec.shape);
  return count;
}

Graph needed_for_first_output(Graph graph) {
  graph.outputs.resize(1);
  std::set<std::string> needed;
  const auto need = [&](const std::string& value) {
    needed.insert(value.substr(0, value.find("/#")));
  };
  need(graph.outputs[0]);
  for (const Layer& layer : std::views::reverse(graph.layers)) {
    if (!needed.contains(layer.name)) continue;
    std::ranges::for_each(layer.inputs, need);
    need(layer.shares);
  }
  std::erase_if(graph.layers, [&](const Layer& layer) { return !needed.contains(layer.name); });
  return graph;
}

}  // namespace deepassay
