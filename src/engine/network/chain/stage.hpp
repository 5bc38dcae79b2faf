#pragma once

#include <memory>
#include <span>
#include <string>

#include "engine/network/pass.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {

/// The rows of a batch, end to end and followed by `slack`.
using Values = std::span<float>;

/// A stage is one step of a Chain, with its own buffers. Stages may work in place, so a later one
/// may have overwritten this stage's output by the time of the backward pass.
class Stage {
 public:
  Stage() = default;
  virtual ~Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  virtual void read_parameters() {}
  virtual Values forward(Values input, const Pass& pass) = 0;
  /// Backpropagates the last forward pass, which must be a training pass. Parameter gradients are
  /// reset at the first row of a batch, and accumulate over its later parts.
  virtual Values backward(Values gradient, const Pass& pass) = 0;
};

using StagePointer = std::unique_ptr<Stage>;

/// Arrays are in Keras' layout, and empty where there is no bias or no gradient is wanted.
struct StageParameters {
  std::span<const float> kernel;
  std::span<const float> bias;
  /// The kernel's gradient must be followed by `slack`.
  std::span<float> kernel_gradient;
  std::span<float> bias_gradient;
  /// This is false if no earlier stage is trained; backward() then returns no gradient.
  bool passes_gradient_on = false;
};

StagePointer dense_stage(std::size_t inputs, const StageParameters& parameters);

// Images are channels-last, and convolutions have neither padding nor dilation.
StagePointer convolution_stage(const Window& window, const StageParameters& parameters);
/// Fuses a convolution with the max pooling after it. Returns null if they are better kept apart.
StagePointer pooled_convolution_stage(const Window& window, const Window& pool,
                                      const StageParameters& parameters);
StagePointer max_pool_stage(const Window& window);
StagePointer padding_stage(const Window& window);

StagePointer relu_stage();
StagePointer dropout_stage(std::string layer, std::size_t sample_size, double rate);
/// Transposes each sample, as a matrix of this size.
StagePointer transposing_stage(std::size_t rows, std::size_t columns);

}  // namespace deepassay::engine
