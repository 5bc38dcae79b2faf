#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/graph.hpp"

namespace deepassay {

/// A layer to add, as users know it: with its activation, and without masks.
struct NewLayer {
  /// Only `name`, `type` and `inputs` are required. A name that is taken gets a suffix, and fields
  /// that are left out get their defaults.
  Layer layer;
  /// The fields of its activation, for a type that has one.
  Json activation{{"function", "linear"}};
};

/// Builds a graph and tracks every shape. It makes activations nodes of their own, and passes
/// padding masks on to the layers that read them. Throws InputError if a layer does not fit its
/// inputs.
class GraphBuilder {
 public:
  /// When layers are merged, Keras 2 keeps a time step if all masks do, and Keras 3 if any does.
  enum class MaskRule : std::uint8_t { keras_2, keras_3 };

  explicit GraphBuilder(Layout layout, MaskRule rule = MaskRule::keras_3);

  /// Returns the input's name, which differs from `name` if that is taken.
  std::string add_input(const std::string& name, const Shape& shape);

  struct Added {
    /// The node that has the parameters.
    std::string name;
    /// The main output comes first, followed by any additional ones.
    Names outputs;
    std::vector<ParameterSpec> parameters;
  };
  Added add(NewLayer wanted);

  /// Adds a layer without parameters, and returns the name of its result.
  std::string add(const std::string& name, const std::string& type, const Names& inputs,
                  const Json& fields = Json::object());

  const Shape& shape(const std::string& value) const { return shapes_.at(value); }
  bool has(const std::string& name) const { return shapes_.contains(name); }
  std::optional<std::string> mask(const std::string& value) const;
  void set_mask(const std::string& value, const std::optional<std::string>& mask);
  Layer& layer(std::string_view name);

  /// Returns the graph that gives `output`, without the layers that it does not need.
  Graph finish(const std::string& output) const;
  const Graph& graph() const { return graph_; }

 private:
  std::string free_name(std::string name) const;
  LayerPlan append(const Layer& layer);
  std::string add_helper(const Layer& of, const std::string& type, const Names& inputs,
                         const Json& fields = Json::object());
  void attach_masks(Layer& layer, const LayerType& type) const;
  std::optional<std::string> output_mask(const Layer& layer, const LayerType& type);
  std::optional<std::string> merged_mask(const Layer& layer);

  Graph graph_;
  MaskRule rule_;
  Shapes shapes_;
  std::map<std::string, std::string> masks_;
};

}  // namespace deepassay
