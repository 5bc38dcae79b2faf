#pragma once

#include <set>

#include "engine/engine.hpp"

// A backbone is the frozen start of a model, whose output no training can change.
namespace deepassay {

struct BackboneCut {
  /// Training can change the outputs of these layers.
  std::vector<Layer> head;
  /// The values that the head reads from the backbone and from the model's inputs.
  std::set<std::string> crossing;
  std::size_t backbone_layers = 0;
};

BackboneCut cut_of(const Graph& graph);

/// A model as a backbone, and a head whose only input is the backbone's output.
struct SplitGraph {
  Graph backbone;
  Graph head;
  /// The index among the model's inputs of each of the backbone's.
  std::vector<std::size_t> inputs;

  /// One value must cross the cut.
  SplitGraph(const Graph& graph, const BackboneCut& cut);

  const Shape& feature_shape() const { return head.inputs[0].shape; }

  /// This is a usual batch size, so that a backbone needs no more memory here than in training.
  static constexpr std::size_t rows_at_once = 32;
  static std::size_t parts_of(const Dataset& data) {
    return (data.rows() + rows_at_once - 1) / rows_at_once;
  }
  /// Writes one part's features to its place among those of all rows.
  void compute_features(const Weights& weights, const Dataset& data, std::size_t part,
                        const engine::Device& device, std::span<float> all) const;
  Array as_features(std::vector<float> all) const;
};

}  // namespace deepassay
