#pragma once

#include <string>
#include <vector>

#include "engine/network/layers/operation.hpp"
#include "model/graph.hpp"

namespace deepassay::engine {

struct Parameter {
  std::string name;
  ParameterSpec spec;
  Tensor value;
};

std::vector<Tensor> trainable_values(std::span<const Parameter> parameters);

/// A node is a layer bound to its operation and parameters.
struct NetworkNode {
  Layer layer;
  Layout layout;
  std::vector<Shape> input_shapes;
  Shape output_shape;
  std::vector<Shape> further_shapes;
  Operation operation;
  /// These index the network's values, which are the graph's inputs and then the nodes' results.
  std::vector<std::size_t> inputs;
  std::size_t output = 0;
  std::vector<Tensor> parameters;
  bool inference_only = false;

  LayerContext context() const { return {layer, input_shapes, layout}; }

  /// Returns whether this is a 1D or 2D convolution without groups or dilation.
  bool is_plain_convolution() const;
  /// Returns whether this is a dropout that drops each value independently.
  bool is_plain_dropout() const;

  /// Returns the node's outputs.
  std::vector<Tensor> run(std::span<const Tensor> arguments, const Pass& pass) const;
  /// Runs the node, which must have one input and one output.
  Tensor apply(const Tensor& input, const Pass& pass) const;
};

/// Whether each node reads only the one before, and those with parameters are dense layers or plain
/// convolutions that share them with no other.
bool is_sequential(std::span<const NetworkNode> nodes);

}  // namespace deepassay::engine
