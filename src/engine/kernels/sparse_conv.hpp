#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/kernels/matrix_product.hpp"
#include "model/layers/window.hpp"

namespace deepassay::engine {

/// Returns where each output pixel's window starts in an unpadded channels-last image.
Offsets window_starts(const Window& window);

/// Computes a convolution's gradients from only the non-zero gradients of its output. After 2 x 2
/// max pooling at most a quarter are non-zero, and ReLU and dropout leave fewer. Images are
/// channels-last, unpadded, and need `slack`. The kernel is rows x columns x channels x filters.
class SparseConvGradients {
 public:
  /// Each image passes over the whole kernel, which must stay in cache and be used often enough.
  static bool suits(const Window& window, std::int64_t filters);

  SparseConvGradients(const Window& window, std::int64_t filters);

  /// Resets the sums. The kernel is needed only for the images' gradients.
  void start(std::span<const float> kernel);

  /// `values` are the output gradients, one per cell and filter. `pixels` gives each one's pixel,
  /// with no two in the same place. `image_gradient` is overwritten unless it is null.
  void add_image(const float* image, std::span<const float> values,
                 std::span<const std::int32_t> pixels, float* image_gradient);

  /// Adds the sums over the images. Either array may be empty.
  void add_sums(std::span<float> kernel_gradient, std::span<float> bias_gradient) const;

  /// A term pairs a non-zero gradient with the offset of the values that it multiplies.
  struct GradientTerm {
    float factor;
    std::int32_t start;
  };

  /// Each line is a list of terms, and all lines have the same capacity.
  struct Lines {
    std::vector<GradientTerm> terms;
    std::vector<std::uint32_t> counts;
    std::size_t room = 0;
  };

 private:
  void collect_by_filter(std::span<const float> values, std::span<const std::int32_t> pixels);
  /// Calls `visit` with the index of each of the kernel's elements and its place in `kernel_`.
  template <class Visit>
  void for_each_weight(const Visit& visit) const;

  std::size_t filters_;
  std::size_t kernel_rows_;
  /// The number of floats in one row of a window, and that number padded to whole vectors.
  std::size_t run_;
  std::size_t padded_run_;
  std::size_t image_row_;
  std::size_t image_size_;
  Offsets pixel_starts_;
  Offsets filter_starts_;
  /// The kernel is packed so that each filter's window is contiguous.
  Buffer<float> kernel_;
  Buffer<float> kernel_sums_;
  std::vector<float> bias_sums_;
  Lines by_filter_;
  Lines by_pixel_;
};

}  // namespace deepassay::engine
