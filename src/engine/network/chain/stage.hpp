#pragma once

#include <memory>
#include <span>
#include <string>

#include "engine/network/pass.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {

/// The rows of a batch, end to end and followed by `slack`.
using Values = std::span<float>;

/// One link of a Chain, with its own buffers. It may change the values that it is given and return
/// them, so it cannot count on finding its own result unchanged when the gradient comes back.
class Stage {
 public:
  Stage() = default;
  virtual ~Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  virtual void read_parameters() {}
  virtual Values forward(Values input, const Pass& pass) = 0;
  /// For the last forward pass, if that was one of training. The parameters' gradients start anew
  /// with the first row of a batch, and are added to for its later parts.
  virtual Values backward(Values gradient, const Pass& pass) = 0;
};

using StagePointer = std::unique_ptr<Stage>;

/// Arrays are in Keras' layout, and empty where there is no bias or no gradient is wanted.
struct StageParameters {
  std::span<const float> kernel;
  std::span<const float> bias;
  /// Followed by `slack`.
  std::span<float> kernel_gradient;
  std::span<float> bias_gradient;
  /// False if no earlier stage is trained, and backward() then returns no gradient.
  bool passes_gradient_on = false;
};

StagePointer dense_stage(std::size_t inputs, const StageParameters& parameters);

// Images are channels-last, and convolutions have neither padding nor dilation.
StagePointer convolution_stage(const Window& window, const StageParameters& parameters);
/// A convolution and the max pooling of its result, or null if they are better kept apart.
StagePointer pooled_convolution_stage(const Window& window, const Window& pool,
                                      const StageParameters& parameters);
StagePointer max_pool_stage(const Window& window);
StagePointer padding_stage(const Window& window);

StagePointer relu_stage();
StagePointer dropout_stage(std::string layer, std::size_t sample_size, double rate);
/// Transposes each sample, as a matrix of this size.
StagePointer transposing_stage(std::size_t rows, std::size_t columns);

}  // namespace deepassay::engine
