#pragma once

#include "engine/network/layers/operation.hpp"
#include "model/tap.hpp"

namespace deepassay::engine {

/// One direction of a recurrent layer. Weights are in Keras' layout and order of gates: input,
/// forget, cell and output for an LSTM; update, reset and candidate for a GRU.
struct Recurrence {
  enum class Cell : std::uint8_t { lstm, gru, simple };
  Cell cell = Cell::lstm;
  Activation activation;
  Activation gate;
  /// If set, a GRU's reset gate acts after the recurrent product, not before it.
  bool reset_after = true;
  /// This is set if the activations are tanh and sigmoid, so LibTorch's fused layer may be used.
  bool may_fuse = false;
  bool zero_masked_outputs = false;
  std::optional<RecurrentTap> tap;

  Tensor kernel;
  Tensor recurrent_kernel;
  /// The biases and the tensors below may be undefined.
  Tensor bias;
  Tensor recurrent_bias;
  /// The mask is [batch, steps]. A step with 0 leaves the state alone and repeats the last output.
  Tensor mask;
  /// Multiplies the state wherever it meets the recurrent kernel.
  Tensor state_dropout;

  /// Returns every step's output for x of shape [batch, steps, features]. `states` holds the
  /// initial states (empty means zeros) and receives the final ones.
  Tensor run(const Tensor& x, std::vector<Tensor>& states) const;
};

}  // namespace deepassay::engine
