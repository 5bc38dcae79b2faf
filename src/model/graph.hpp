#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/layer.hpp"

namespace deepassay {

struct GraphInput {
  std::string name;
  /// Without the batch axis.
  Shape shape;
};

/// A network: layers in an order in which each follows its inputs.
struct Graph {
  std::vector<GraphInput> inputs;
  std::vector<Layer> layers;
  /// The first is trained and judged.
  Names outputs;
  Layout layout = Layout::channels_last;

  const Layer& layer(std::string_view name) const;
  /// The function that ends the first output, "linear" if there is none.
  std::string output_activation() const;
};

void to_json(Json& json, const Graph& graph);

inline constexpr std::size_t max_layer_values = std::size_t{1} << 28U;
inline constexpr std::size_t max_parameters = std::size_t{1} << 30U;

struct PlannedLayer {
  LayerContext context;
  LayerPlan plan;
};

/// Shapes and parameters of each layer, in order; they refer to `graph`. Throws InputError, naming
/// the layer that does not fit.
std::vector<PlannedLayer> plan_graph(const Graph& graph);

Shape output_shape(const Graph& graph);
std::size_t parameter_count(const Graph& graph);

}  // namespace deepassay
