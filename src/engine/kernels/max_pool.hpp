#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/layers/window.hpp"

namespace deepassay::engine {

/// Pools one channels-last image at a time. Its arrays need `slack`, which is overwritten.
class MaxPool {
 public:
  explicit MaxPool(const Window& window);

  std::size_t image_size() const { return image_size_; }
  std::size_t pooled_size() const { return pixels_.size() / area_ * channels_; }

  /// `sources`, unless null, gets the pixel of each maximum: the first of equal values, as in
  /// LibTorch and TensorFlow.
  void forward(const float* image, float* maxima, std::int32_t* sources) const;

 private:
  std::size_t channels_;
  std::size_t area_;
  std::size_t image_size_;
  /// This lists the pixels of each window in turn. The nearest pixel stands in for padding.
  std::vector<std::int32_t> pixels_;
};

/// Backpropagates through max pooling for `count` whole images. The arrays need no slack.
void max_pool_backward(std::size_t count, std::size_t channels,
                       std::span<const float> maxima_gradient,
                       std::span<const std::int32_t> sources, std::span<float> images_gradient);

}  // namespace deepassay::engine
