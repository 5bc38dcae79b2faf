#pragma once

#include <map>
#include <optional>

#include "engine/network/plan/stages.hpp"
#include "engine/network/plan/steps.hpp"

namespace deepassay::engine {

/// Turns a graph's nodes into steps, in their order. Each value gets a view of a slot.
///
/// These layers run in our own kernels, and any other runs through LibTorch:
/// - Dense layers, and 1D or 2D convolutions without groups or dilation, are one matrix product.
/// - A 3 x 3 convolution with stride 1 uses Winograd's method if its channels and filters are
///   multiples of 8, from 16 each to 128 x 128.
/// - A convolution before max pooling takes its gradients from the non-zero terms alone.
/// - Depthwise and separable convolutions need their channels in multiples of 8.
/// - Batch normalisation is fused with a shortcut and a ReLU or ReLU6, and runs on a few rows at a
///   time with the layers around it. Inference folds it into the weights before it.
/// - LSTMs, and GRUs that reset after the product, need their usual activations and no dropout of
///   their own. They may have masks and run in both directions.
/// - Attention runs one head at a time. It may have no mask, or from Keras a causal one.
/// - Embeddings, layer normalisation, dropout, max pooling, means, sums, concatenation and activity
///   penalties each have a kernel.
/// - Reshaping, transposing and slicing only change how the next layer reads its input.
class Planner {
 public:
  Planner(const PlannedGraph& graph, bool for_training);

  Steps finish() &&;

  bool for_training() const { return for_training_; }

  /// Returns the view of a node's input, which must be ready.
  const View& input(const NetworkNode& node, std::size_t index = 0) const {
    return view_of(node.inputs[index]);
  }
  bool is_ready(const NetworkNode& node, std::size_t index) const;
  bool reads(const NetworkNode& reader, std::size_t index, const NetworkNode& node) const;
  /// Whether anything reads the node's output at `index`.
  bool is_read(const NetworkNode& node, std::size_t index) const;
  /// Returns the node that alone reads this one's first output, and only once, or else null. The
  /// two may then be fused.
  const NetworkNode* sole_reader(const NetworkNode& node) const;

  /// Sets the view of a node's output. No later step is made for that node.
  void define(const NetworkNode& node, View view, std::size_t index = 0);
  /// Makes no step for a node that was fused into another's.
  void skip(const NetworkNode& node) { is_done_[index_of(node)] = true; }

  /// Returns a slot that has exactly the view's cells in their order. It is a copy if need be.
  std::size_t slot_of(const View& view);
  View reshaped(const View& view, const Shape& shape);

  /// Either tensor may be undefined.
  StageParameters parameters(const Tensor& kernel, const Tensor& bias, std::size_t input_slot);
  /// Returns where to note the rows of an embedding table's gradient, or null if it is not trained.
  UsedRows* gradient_rows(const Tensor& table);
  /// Returns whether the plan will no longer zero this parameter's gradient, as no layer shares it.
  bool leave_gradient_to_stage(const Tensor& parameter);
  /// Keeps a tensor that a stage reads for as long as the plan.
  Tensor keep(const Tensor& tensor) { return steps_.folded.emplace_back(tensor); }

  /// Appends a step, and returns contiguous views of its outputs. The step is trained if
  /// parameters() gave out a gradient since the last one.
  std::vector<View> append(StagePointer stage, std::vector<std::size_t> inputs,
                           const std::vector<Shape>& outputs);
  View append(StagePointer stage, std::size_t input, const Shape& output) {
    return append(std::move(stage), std::vector{input}, {output})[0];
  }

 private:
  std::size_t index_of(const NetworkNode& node) const { return &node - graph_.nodes.data(); }
  const View& view_of(std::size_t value) const;
  bool does_nothing(const NetworkNode& node) const;
  bool is_penalised(const NetworkNode& node) const;
  Tensor gradient_of(const Tensor& parameter);
  void fall_back(const NetworkNode& node);

  PlannedGraph graph_;
  bool for_training_;
  bool shares_parameters_ = false;
  /// For each value, this gives the one that it equals, past the nodes that do nothing.
  std::vector<std::size_t> sources_;
  /// The plan's output and the values with an activity penalty have null among their readers.
  std::vector<std::vector<const NetworkNode*>> readers_;
  std::vector<std::optional<View>> views_;
  std::vector<bool> is_done_;
  std::map<const c10::TensorImpl*, Tensor> gradients_;
  bool next_is_trained_ = false;
  Steps steps_;
};

// Each of these plans the nodes of some types, and returns false if it has no stage for this one.
bool plan_weighted_layer(Planner& planner, const NetworkNode& node);
bool plan_sequence_layer(Planner& planner, const NetworkNode& node);
bool plan_plain_layer(Planner& planner, const NetworkNode& node);
bool plan_operator(Planner& planner, const NetworkNode& node);

/// Makes `last` the ReLU or ReLU6 that alone reads it, if there is one, and returns its bounds.
Bounds fuse_activation(Planner& planner, const NetworkNode*& last);
/// Whether the node adds two values of its own shape.
bool is_plain_sum(const NetworkNode& node);
/// Whether the node is the operator Add, on two inputs that it sees in one shape.
bool is_sum_operator(const NetworkNode& node);
/// Returns the mean over some axes as a view of the given shape.
View plan_mean(Planner& planner, const View& view, const Shape& axes, const Shape& result);

}  // namespace deepassay::engine
