#pragma once

#include <cstdint>
#include <vector>

#include "model/layer.hpp"

namespace deepassay {

/// How a window slides along one axis.
struct WindowAxis {
  std::int64_t input = 0;
  std::int64_t size = 0;
  std::int64_t stride = 1;
  /// "Same" padding puts the odd cell after the input, as Keras does.
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;
  std::int64_t output = 0;
  std::int64_t dilation = 1;

  /// Returns the number of cells from the window's first to its last.
  std::int64_t span() const { return ((size - 1) * dilation) + 1; }
};

/// A window on an image.
struct Window {
  WindowAxis rows;
  WindowAxis columns;
  std::int64_t channels = 0;

  bool is_padded() const {
    return rows.pad_before + rows.pad_after + columns.pad_before + columns.pad_after > 0;
  }
};

/// The input of a layer that works on 1, 2 or 3 spatial axes.
struct Lattice {
  Shape lengths;
  std::int64_t channels = 0;
  Layout layout = Layout::channels_last;

  /// Throws InputError unless the input has as many spatial axes as the layer works on.
  static Lattice of(const LayerContext& context);

  Shape shape() const;
};

/// The geometry of a convolution or pooling layer.
struct Sliding {
  std::vector<WindowAxis> axes;
  Lattice input;

  /// Reads the size from `size_field`, and strides, padding and dilation. Throws InputError if the
  /// window does not fit the input.
  static Sliding of(const LayerContext& context, const char* size_field);
  /// Builds the geometry of a transposed convolution, whose padding is cut from its full output.
  static Sliding transposed(const LayerContext& context);

  /// Returns the window in two dimensions, treating a sequence as an image of one row.
  Window plane() const;
  /// Returns one number for each axis.
  Shape each(std::int64_t WindowAxis::* member) const;
  Shape output_shape(std::int64_t channels) const;
};

}  // namespace deepassay
