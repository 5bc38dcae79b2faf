#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/task.hpp"
#include "engine/device.hpp"
#include "model/graph.hpp"

namespace deepassay::engine {

/// A batch has one preprocessed array per model input, with one row per sample.
using Batch = std::vector<Array>;

/// Dense and convolution layers are probed. Their neurons share one numbering.
struct ProbedLayer {
  std::string name;
  /// These are the layer's nodes. A shared layer has more than one.
  Names uses;
  std::size_t first_neuron = 0;
  std::size_t neurons = 0;
  bool channels_first = false;
};

/// What a model computes for a batch. Each member has one row for each sample.
struct ProbeOutputs {
  std::vector<float> outputs;
  /// There is one logit per class; their softmax gives the probabilities. A regression has none.
  std::vector<float> logits;
  /// If requested, this holds each neuron's pre-activation, averaged over positions.
  std::vector<float> neurons;
  /// This holds each neuron's maximum over positions, and is filled whenever `neurons` is.
  std::vector<float> peaks;
};

/// A straight line from a baseline to a sample's first input, along which gradients are summed.
struct GradientPath {
  /// The baseline is one preprocessed sample.
  Array baseline;
  /// If not empty, the line is drawn between the results of this node, such as an embedding.
  std::string node;
  /// These are the nodes and weights of a quadrature rule on [0, 1].
  std::vector<float> places;
  std::vector<float> weights;
};

/// A probe loads a trained model once, for many queries in inference mode. Threads may share one.
class Probe {
 public:
  struct Model {
    const Graph& graph;
    const Weights& weights;
    const Task& task;
    /// The output activation, such as "softmax" or "linear".
    std::string final_function;
  };

  Probe(const Model& model, std::vector<ProbedLayer> layers, const Device& device);

  const std::vector<ProbedLayer>& layers() const;
  std::size_t neuron_count() const;

  /// Runs the batch with the outputs of the `silenced` neurons set to 0.
  ProbeOutputs answer(const Batch& batch, std::span<const std::size_t> silenced = {}) const;
  ProbeOutputs answer_with_neurons(const Batch& batch) const;

  /// Returns two first-order estimates per sample and neuron: how much the loss would fall if the
  /// neuron's output were 0, and if it were its layer's root mean square at the same position. The
  /// loss is the cross-entropy, or for a regression the mean squared error.
  std::vector<float> blame(const Batch& batch, std::span<const float> targets) const;

  /// Returns the gradient of these neurons' mean value for each input. It is 0 for ids.
  std::vector<std::vector<float>> input_gradients(const Batch& batch,
                                                  std::span<const std::size_t> neurons) const;

  /// The integrated gradients (Sundararajan, Taly and Yan, 2017) of one sample's probability of
  /// class `label`, or of the sum of a regression's outputs.
  std::vector<float> integrated_gradients(const Batch& sample, std::size_t label,
                                          const GradientPath& path) const;

 private:
  class Loaded;
  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace deepassay::engine
