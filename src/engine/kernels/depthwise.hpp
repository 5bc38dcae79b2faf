#pragma once

#include "engine/kernels/matrix_product.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {

/// Convolves each channel of a channels-last image on its own. The channels must be a multiple of
/// `lanes`, and the kernel is rows x columns x channels. This does so little arithmetic that a
/// padded copy of the image would take as long, so taps that fall on padding are left out instead.
class Depthwise {
 public:
  explicit Depthwise(const Window& window);

  /// `bias` may be null.
  void forward(const float* image, const float* kernel, const float* bias, float* output) const;
  void add_kernel_gradient(const float* image, const float* gradient, float* sums) const;
  /// Writes the image's gradient, or adds to it.
  void image_gradient(const float* kernel, const float* gradient, float* result, bool adds) const;

  /// The pixels of a region are sums of the same taps, as those along one edge are. All four lists
  /// hold offsets.
  struct Region {
    /// These have an entry for each pixel: where it is written, and where its first tap is read.
    Offsets targets;
    Offsets sources;
    /// These have an entry for each tap: its distance from the first, and its place in the kernel.
    Offsets taps;
    Offsets weights;
  };

 private:
  std::size_t channels_;
  std::vector<Region> of_output_;
  std::vector<Region> of_image_;
};

}  // namespace deepassay::engine
