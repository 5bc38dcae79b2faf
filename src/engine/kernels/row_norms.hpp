#pragma once

#include <span>

// Layer normalisation and softmax, which both normalise each row of a matrix. All arrays need
// `slack`.
namespace deepassay::engine {

/// `gamma` and `beta` have one value for each column.
struct LayerNorm {
  std::span<const float> gamma;
  std::span<const float> beta;
  float epsilon;

  /// `moments` gets two numbers for each row, which backward() needs. `y` may be `x`.
  void forward(std::span<const float> x, std::span<float> y, std::span<float> moments) const;

  /// Replaces the gradient by that of x, and adds to the gradients of gamma and beta.
  void backward(std::span<const float> x, std::span<const float> moments, std::span<float> gradient,
                std::span<float> gamma_gradient, std::span<float> beta_gradient) const;
};

/// Replaces each row by the softmax of its product with `scale`, which must be positive. If it is
/// causal, row i has zeros after column i.
void softmax_rows(std::span<float> scores, std::size_t width, float scale, bool is_causal);

/// Replaces the gradient of softmax_rows()' result by that of its scores.
void softmax_rows_gradient(std::span<const float> result, std::size_t width, float scale,
                           std::span<float> gradient);

}  // namespace deepassay::engine
