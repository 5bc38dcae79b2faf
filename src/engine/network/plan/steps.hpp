#pragma once

#include <set>

#include "engine/network/network_node.hpp"
#include "engine/network/plan/stage.hpp"
#include "engine/network/used_rows.hpp"

namespace deepassay::engine {

/// A slot is the memory of one value. The first slots are the graph's inputs.
struct Slot {
  /// The number of floats for each row of the batch.
  std::size_t size = 0;
  bool needs_gradient = false;
};

struct Step {
  StagePointer stage;
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  bool is_trained = false;
};

/// The part of a network that a plan computes. The plan keeps references to all of it.
struct PlannedGraph {
  std::span<const GraphInput> inputs;
  std::span<const NetworkNode> nodes;
  std::span<const Parameter> parameters;
  /// This indexes the network's values.
  std::size_t output;
};

/// A graph as stages in the order in which they run.
struct Steps {
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::size_t output = 0;
  /// For training, there is one for each trainable parameter.
  std::vector<Tensor> gradients;
  GradientRows gradient_rows;
  /// These gradients are overwritten by their stages, and need not be set to 0.
  std::set<const c10::TensorImpl*> overwritten;
  /// For inference, these are the weights into which a batch normalisation was folded.
  std::vector<Tensor> folded;
};

/// Moves the work of batch normalisations into the steps on both sides of them, where it can.
void fuse_batch_norms(Steps& steps);

/// Chooses the stages for a graph, and fuses the nodes that one stage can compute.
Steps plan_steps(const PlannedGraph& graph, bool for_training);

}  // namespace deepassay::engine
