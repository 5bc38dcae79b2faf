#pragma once

#include <array>
#include <cstdint>

#include "model/layer.hpp"

namespace deepassay {

/// How a window slides along one axis of an image.
struct WindowAxis {
  std::int64_t input = 0;
  std::int64_t size = 0;
  std::int64_t stride = 1;
  /// "Same" padding puts the odd cell after the image, as Keras does.
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;
  std::int64_t output = 0;
};

/// The geometry of a convolution or pooling layer.
struct Window {
  WindowAxis rows;
  WindowAxis columns;
  std::int64_t channels = 0;

  /// Reads the size from `size_field`, and "strides" and "padding". Throws InputError.
  static Window of(const LayerContext& context, const char* size_field);

  bool is_padded() const { return rows.pad_after > 0 || columns.pad_after > 0; }
  Shape output_shape(std::int64_t output_channels, Layout layout) const;
};

/// Throws InputError unless the layer's input has rows, columns and channels.
void require_image(const LayerContext& context);

}  // namespace deepassay
