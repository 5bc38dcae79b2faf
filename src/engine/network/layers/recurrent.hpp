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
  /// A GRU's reset gate acts after the recurrent product, not before it.
  bool reset_after = true;
  /// The activations are tanh and sigmoid, so LibTorch's own layer may run it.
  bool may_fuse = false;
  bool zero_masked_outputs = false;
  std::optional<RecurrentTap> tap;

  Tensor kernel;
  Tensor recurrent_kernel;
  /// These and the ones below may be undefined.
  Tensor bias;
  Tensor recurrent_bias;
  /// [batch, steps]: a step that is 0 here leaves the state alone and repeats the last output.
  Tensor mask;
  /// Multiplies the state wherever it meets the recurrent kernel.
  Tensor state_dropout;

  /// For x of [batch, steps, features], gives the output of every step. `states` go in as the first
  /// ones, or empty for zeros, and come out as the last.
  Tensor run(const Tensor& x, std::vector<Tensor>& states) const;
};

}  // namespace deepassay::engine
