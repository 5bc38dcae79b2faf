#pragma once

#include <cstddef>

// One time step of an LSTM or a GRU for one row, after the matrix products. The number of units
// must be a multiple of `lanes`.
namespace deepassay::engine {

/// An LSTM's gates are input, forget, candidate and output, and its state is h and then c. A GRU's
/// are the input's part of the candidate, update, reset, and the state's part of the candidate.
struct CellStep {
  std::size_t units;
  /// The forward pass replaces the four sums by what the backward pass needs, and that replaces
  /// them by their gradients.
  float* gates;
  const float* before;
  float* after;
};

void lstm_forward(const CellStep& step);
void gru_forward(const CellStep& step);

/// These replace the gradient of the state after the step by that of the state before it, but for
/// what reaches h through the recurrent kernel.
void lstm_backward(const CellStep& step, float* gradient);
void gru_backward(const CellStep& step, float* gradient);

}  // namespace deepassay::engine
