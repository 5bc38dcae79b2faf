#pragma once

#include "engine/kernels/matrix_product.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {

/// Convolves each channel of an unpadded channels-last image on its own. The channels must be a
/// multiple of `lanes`, and the kernel is rows x columns x channels.
class Depthwise {
 public:
  explicit Depthwise(const Window& window);

  std::size_t output_size() const { return starts_.size() * channels_; }

  /// `bias` may be null.
  void forward(const float* image, const float* kernel, const float* bias, float* output) const;
  void add_kernel_gradient(const float* image, const float* gradient, float* sums) const;
  void add_image_gradient(const float* kernel, const float* gradient, float* sums) const;

 private:
  std::size_t channels_;
  /// The offsets of the windows, and of a window's pixels from its start.
  Offsets starts_;
  Offsets taps_;
};

}  // namespace deepassay::engine
