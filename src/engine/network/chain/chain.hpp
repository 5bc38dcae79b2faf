#pragma once

#include <vector>

#include "engine/kernels/lanes.hpp"
#include "engine/network/chain/stage.hpp"
#include "engine/network/network_node.hpp"

namespace deepassay::engine {

/// The CPU's fast path for sequential networks: our own kernels on buffers that are planned once,
/// and backpropagation by hand. In small networks LibTorch's bookkeeping costs more than the
/// arithmetic. One thread may use it at a time.
///
/// Invariants. Each stage owns its buffers, which end with `slack`, and may overwrite the values
/// that it is given; so a span that forward() returns is valid only until the next pass. backward()
/// belongs to the last forward(), and stops at the first stage that has trained parameters. Stages
/// hold packed copies of the weights, which are stale until read_trained_parameters() is called.
/// Gradients start anew at a batch's first row and are added to by its later parts. Images are
/// channels-last inside a run of convolutions and poolings, and in the graph's order elsewhere. A
/// layer without a stage of its own runs through LibTorch. The results equal those of the general
/// path up to rounding, which tests/paths checks.
class Chain {
 public:
  /// Larger networks take the general path, because a chain keeps a second copy of the weights, and
  /// a third for training.
  static constexpr std::size_t most_parameters = 32'000'000;

  /// The chain keeps references to the nodes, which must be sequential, and to their parameters.
  Chain(std::span<const NetworkNode> nodes, bool for_training);

  /// Packs the current weights. Call it before each step of training.
  void read_trained_parameters();

  /// Returns the buffer into which the caller writes the next pass's input.
  Values input(std::size_t rows) { return input_.sized(rows * input_size_); }
  Values forward(const Pass& pass);
  /// Takes the gradient of the last forward pass's result.
  void backward(Values gradient, const Pass& pass);

  /// Returns each trainable parameter's gradient, in node order, summed over a batch's parts.
  const std::vector<Tensor>& gradients() const { return gradients_; }

 private:
  class Planner;

  std::size_t input_size_;
  Buffer<float> input_;
  std::vector<StagePointer> stages_;
  /// Indices of the stages whose parameters change.
  std::vector<std::size_t> trained_;
  std::vector<Tensor> gradients_;
};

}  // namespace deepassay::engine
