#pragma once

#include <span>

#include "engine/kernels/matrix_product.hpp"

// The transforms of Winograd's F(4 x 4, 3 x 3), after Lavin and Gray, "Fast Algorithms for
// Convolutional Neural Networks" (2016). A tile of 4 x 4 outputs then takes 36 multiplications for
// each pair of channels in place of 144. Each transform has its transpose, for the gradients.
// Images are channels-last, and their channels a multiple of `lanes`.
namespace deepassay::engine::winograd {

inline constexpr std::int64_t tile_side = 4;
inline constexpr std::size_t planes = 36;

/// Each of the 36 planes is a matrix with a row for each tile and a column for each channel.
struct Planes {
  float* values;
  std::size_t step;
  std::size_t channels;

  float* plane(std::size_t index) const { return values + (index * step); }
};

/// The tiles of images, by the offsets of their first cells. All of each tile lies in its image.
struct Tiles {
  std::span<const std::size_t> starts;
  std::size_t row_step;
};

void transform_inputs(const float* images, const Tiles& tiles, const Planes& to);
void add_input_gradients(const Planes& from, const Tiles& tiles, float* images);

/// `bias` may be null.
void restore_outputs(const Planes& from, const float* bias, const Tiles& tiles, float* images);
void transform_output_gradients(const float* images, const Tiles& tiles, const Planes& to);

/// The rounding of a tile reaches all of its outputs. This gives the outputs whose window holds
/// only zeros exactly their bias, as a direct sum does, so that a ReLU passes no gradient there.
/// The output has `rows` x `columns` pixels, and the image two more of each. `bias` may be null.
void restore_blank_windows(const float* image, std::size_t channels, std::size_t rows,
                           std::size_t columns, const float* bias, std::span<float> output);

/// The kernel is 3 x 3 pixels whose channels are all pairs of input channels and filters.
void transform_kernel(const float* kernel, const Planes& to);
void add_kernel_gradient(const Planes& from, float* kernel);

}  // namespace deepassay::engine::winograd
