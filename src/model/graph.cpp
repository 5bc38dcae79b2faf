#include "model/graph.hpp"

#include <map>

#include "core/registry.hpp"

namespace deepassay {
namespace {

void check_size(const Shape& shape, std::size_t limit, std::string_view what) {
  double size = 1;  // In a double, which cannot overflow.
  for (const std::int64_t length : shape) size *= static_cast<double>(length);
  if (size <= static_cast<double>(limit)) return;
  throw InputError("its {} {} has more than the limit of {} values", what, to_text(shape), limit);
}

PlannedLayer plan_layer(const Layer& layer, const std::map<std::string, Shape>& shapes,
                        Layout layout) {
  const LayerType& type = layer_type(layer.type);
  if (type.merges ? layer.inputs.size() < 2 : layer.inputs.size() != 1) {
    throw InputError("it takes {}, but has {}", type.merges ? "two or more inputs" : "one input",
                     layer.inputs.size());
  }
  LayerContext context{layer, {}, layout};
  for (const std::string& input : layer.inputs) {
    if (!shapes.contains(input)) throw InputError("its input {} is not above it", quote(input));
    context.inputs.push_back(shapes.at(input));
  }
  LayerPlan plan = type.plan(context);
  check_size(plan.output, max_layer_values, "output");
  for (const ParameterSpec& spec : plan.parameters)
    check_size(spec.shape, max_parameters, spec.name);
  return {std::move(context), std::move(plan)};
}

}  // namespace

const Layer& Graph::layer(std::string_view name) const { return get_named(layers, name, "layer"); }

std::string Graph::output_activation() const {
  const Layer& last = layer(outputs.at(0));
  return last.type == "activation" ? last.get<std::string>("function") : "linear";
}

void to_json(Json& json, const Graph& graph) {
  json = {{"layout", graph.layout == Layout::channels_last ? "channels_last" : "channels_first"},
          {"inputs", Json::array()},
          {"layers", Json::array()},
          {"outputs", graph.outputs}};
  for (const GraphInput& input : graph.inputs) {
    json["inputs"].push_back({{"name", input.name}, {"shape", input.shape}});
  }
  for (const Layer& layer : graph.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"type", layer.type},
                              {"inputs", layer.inputs},
                              {"fields", layer.fields}});
  }
}

std::vector<PlannedLayer> plan_graph(const Graph& graph) {
  std::map<std::string, Shape> shapes;
  for (const GraphInput& input : graph.inputs) {
    check_size(input.shape, max_layer_values, "input");
    shapes[input.name] = input.shape;
  }
  std::vector<PlannedLayer> planned;
  for (const Layer& layer : graph.layers) {
    try {
      planned.push_back(plan_layer(layer, shapes, graph.layout));
    } catch (const InputError& error) {
      throw InputError("layer {} does not fit: {}", quote(layer.owner), error.what());
    }
    shapes[layer.name] = planned.back().plan.output;
  }
  return planned;
}

Shape output_shape(const Graph& graph) {
  const auto index = &graph.layer(graph.outputs.at(0)) - graph.layers.data();
  return plan_graph(graph)[static_cast<std::size_t>(index)].plan.output;
}

std::size_t parameter_count(const Graph& graph) {
  std::size_t count = 0;
  for (const PlannedLayer& layer : plan_graph(graph)) {
    for (const ParameterSpec& spec : layer.plan.parameters) count += element_count(spec.shape);
  }
  return count;
}

}  // namespace deepassay
