#pragma once

#include <span>

#include "model/layers/window.hpp"

namespace deepassay::engine {

/// Channels-last images without padding, and a kernel of rows x columns x channels x filters.
struct ConvBackward {
  const Window& window;
  std::int64_t filters;
  std::span<const float> images;
  std::span<const float> kernel;
  std::span<const float> output_gradient;
  std::span<float> kernel_gradient;
  std::span<float> bias_gradient;
  /// Empty if it is not needed.
  std::span<float> images_gradient;
};

/// Whether sparse_conv_backward is the faster way for this gradient.
bool is_worth_sparse(const Window& window, std::int64_t filters,
                     std::span<const float> output_gradient);

/// The gradients of a convolution from only the non-zero gradients of its output. Behind 2 x 2 max
/// pooling at most a quarter are, and ReLU and dropout leave fewer still.
void sparse_conv_backward(const ConvBackward& task);

}  // namespace deepassay::engine
