#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/graph.hpp"

// These helpers locate a layer's neurons and gates in its parameters.
namespace deepassay {

/// Returns true for dense layers and convolutions, whose neurons are units and filters.
bool has_neurons(const Layer& layer);

/// Returns the gates of an LSTM or a GRU in Keras' order, and none for another layer.
Names gate_names(const Layer& layer);

/// A strided slice of one parameter: `width` elements from `offset` in every `period` elements.
struct WeightBlock {
  std::string parameter;
  std::size_t elements = 0;
  std::size_t period = 1;
  std::size_t offset = 0;
  std::size_t width = 1;

  std::size_t size() const { return elements / period * width; }
  std::size_t element(std::size_t index) const {
    return (index / width * period) + offset + (index % width);
  }
};

/// Returns the kernels of these layers, or one gate's part of them.
std::vector<WeightBlock> kernel_blocks(const Graph& graph, const Names& layers,
                                       std::optional<std::size_t> gate = {});

struct NeuronLayer {
  std::size_t neurons = 0;
  WeightBlock first_neuron;
  std::optional<std::string> bias;

  WeightBlock incoming(std::size_t neuron) const;
};

std::vector<NeuronLayer> neuron_layers(const Graph& graph, const Names& layers);

}  // namespace deepassay
