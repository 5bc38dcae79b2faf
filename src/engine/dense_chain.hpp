#pragma once

#include <optional>
#include <vector>

#include "engine/engine.hpp"
#include "engine/network.hpp"

namespace deepassay::engine {

/// Backpropagation by hand through dense layers with ReLU between them. In small networks
/// autograd's bookkeeping costs more than the arithmetic.
class DenseChain {
 public:
  /// Nothing if the graph is anything else. It shares the network's parameters.
  static std::optional<DenseChain> of(const Training& training, const Network& network);

  /// Autograd starts at the result's `scores`.
  Output forward(const DataView& data, std::span<const std::size_t> positions, Stream step);
  /// For the last forward(), in the order of the network's parameters.
  std::vector<Tensor> backward(Tensor gradient) const;

 private:
  struct Stage {
    Tensor kernel;
    /// Undefined if there is none.
    Tensor bias;
    Tensor input;
  };

  std::vector<Stage> stages_;
  std::string output_activation_;
};

}  // namespace deepassay::engine
