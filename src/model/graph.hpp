#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/layer.hpp"

namespace deepassay {

struct GraphInput {
  std::string name;
  /// The shape leaves out the batch axis.
  Shape shape;
};

/// A network: layers in an order in which each follows its inputs.
struct Graph {
  std::vector<GraphInput> inputs;
  std::vector<Layer> layers;
  /// Only the first output is trained and evaluated.
  Names outputs;
  Layout layout = Layout::channels_last;

  const Layer& layer(std::string_view name) const;
  /// Returns the function that ends the first output, "linear" if there is none.
  std::string output_activation() const;
};

/// Store keys are made from this JSON.
void to_json(Json& json, const Graph& graph);

// These limits refuse a damaged or mistyped model before it exhausts the memory. As floats, the
// first is 1 GiB for one sample, and the second 4 GiB.
inline constexpr std::size_t max_layer_values = std::size_t{1} << 28U;
inline constexpr std::size_t max_parameters = std::size_t{1} << 30U;
inline constexpr std::size_t max_nodes = 20'000;

/// Throws InputError, calling the shape `what`, if it has too many values or axes.
void check_size(const Shape& shape, std::size_t limit, std::string_view what);

struct PlannedLayer {
  LayerContext context;
  LayerPlan plan;
};

/// The shapes of a graph's inputs and of its layers' outputs, by name.
using Shapes = std::map<std::string, Shape>;

/// Plans a layer that reads some of `shapes`, and adds its outputs to them. Throws InputError,
/// naming the layer, if it does not fit.
PlannedLayer plan_layer(const Layer& layer, Layout layout, Shapes& shapes);

/// Plans the shapes and parameters of each layer, in order; the plans refer to `graph`. Throws
/// InputError if a layer does not fit its inputs.
std::vector<PlannedLayer> plan_graph(const Graph& graph);

struct GraphParameter {
  /// This is the parameter's key in Weights.
  std::string name;
  const Layer* layer = nullptr;
  ParameterSpec spec;

  /// Whether training takes its first value from the model file.
  bool starts_from_file() const {
    return layer->pretrained || spec.initializer.kind == Initializer::Kind::kept;
  }
};

/// A parameter that several layers share is listed once.
std::vector<GraphParameter> parameters_of(const Graph& graph);

Shape output_shape(const Graph& graph);
std::size_t parameter_count(const Graph& graph);

/// Returns the graph with its first output alone, and the layers that this needs.
Graph needed_for_first_output(Graph graph);

}  // namespace deepassay
