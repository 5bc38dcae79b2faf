#include "training/edits/neurons.hpp"

#include <algorithm>

namespace deepassay {
namespace {

std::vector<GraphParameter> parameters_in(const Graph& graph, const Names& layers) {
  std::vector<GraphParameter> parameters = parameters_of(graph);
  std::erase_if(parameters, [&](const GraphParameter& parameter) {
    return std::ranges::count(layers, parameter.layer->name) == 0;
  });
  return parameters;
}

bool is_bias(const GraphParameter& parameter) { return parameter.spec.name.ends_with("bias"); }

NeuronLayer neurons_in(const GraphParameter& kernel) {
  const Shape& shape = kernel.spec.shape;
  const auto last = static_cast<std::size_t>(shape.back());
  const auto second_last = static_cast<std::size_t>(shape[shape.size() - 2]);
  const std::size_t width = kernel.layer->traits().transposed ? last : 1;
  std::size_t neurons = kernel.layer->traits().transposed ? second_last : last;
  if (kernel.spec.name == "depthwise") neurons *= second_last;
  return {neurons, WeightBlock{kernel.name, element_count(shape), neurons * width, 0, width}};
}

}  // namespace

bool has_neurons(const Layer& layer) { return layer.traits().dense || layer.traits().convolution; }

Names gate_names(const Layer& layer) {
  if (layer.type == "lstm") return {"input", "forget", "cell", "output"};
  return layer.type == "gru" ? Names{"update", "reset", "candidate"} : Names();
}

std::vector<WeightBlock> kernel_blocks(const Graph& graph, const Names& layers,
                                       std::optional<std::size_t> gate) {
  std::vector<WeightBlock> blocks;
  for (const GraphParameter& parameter : parameters_in(graph, layers)) {
    if (is_bias(parameter)) continue;
    const auto columns = static_cast<std::size_t>(parameter.spec.shape.back());
    const std::size_t width = gate ? parameter.layer->get<std::size_t>("units") : columns;
    blocks.push_back({parameter.name, element_count(parameter.spec.shape), columns,
                      gate.value_or(0) * width, width});
  }
  return blocks;
}

WeightBlock NeuronLayer::incoming(std::size_t neuron) const {
  WeightBlock block = first_neuron;
  block.offset = neuron * block.width;
  return block;
}

std::vector<NeuronLayer> neuron_layers(const Graph& graph, const Names& layers) {
  std::vector<NeuronLayer> found;
  for (const GraphParameter& parameter : parameters_in(graph, layers)) {
    if (is_bias(parameter)) {
      found.back().bias = parameter.name;
    } else if (parameter.spec.name == "pointwise") {
      // In a separable convolution the pointwise kernel comes second, and holds the filters.
      found.back() = neurons_in(parameter);
    } else {
      found.push_back(neurons_in(parameter));
    }
  }
  return found;
}

}  // namespace deepassay
