#pragma once

#include <vector>

#include "engine/kernels/lanes.hpp"
#include "engine/network/chain/stage.hpp"
#include "engine/network/network_node.hpp"

namespace deepassay::engine {

/// The CPU's fast path for sequential networks: our own kernels on buffers that are planned once,
/// and backpropagation by hand. In small networks LibTorch's bookkeeping costs more than the
/// arithmetic. One thread may use it at a time.
class Chain {
 public:
  /// It keeps a second copy of the weights, and a third for training.
  static constexpr std::size_t most_parameters = 32'000'000;

  /// Refers to the nodes, which must be sequential, and to their parameters' memory.
  Chain(std::span<const NetworkNode> nodes, bool for_training);

  /// Before each step of training.
  void read_trained_parameters();

  /// The place for the next pass's input.
  Values input(std::size_t rows) { return input_.sized(rows * input_size_); }
  Values forward(const Pass& pass);
  /// Takes the gradient of the last forward pass's result.
  void backward(Values gradient, const Pass& pass);

  /// For each trainable parameter in the nodes' order, summed over the parts of a batch.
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
