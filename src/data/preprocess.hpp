#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/array.hpp"
#include "core/resample.hpp"

namespace deepassay {

/// One step on a sample. Images are [rows, columns, channels].
struct PreprocessStep {
  /// Store keys hold these numbers, so new kinds go last.
  enum class Kind : std::uint8_t {
    divide,  ///< Divides by one operand for all elements, or by one for each.
    multiply,
    subtract,
    standardize_sample,
    crop,          ///< The operands are the first row and column.
    resize,        ///< The operand is the ResizeMethod.
    mix_channels,  ///< Each new channel has a weight for each old one and an offset as operands.
    channels_first,
    fft_magnitude,
  };
  Kind kind = Kind::divide;
  std::vector<float> operands;
  /// This shape is empty for a step that works in place.
  Shape from;
  Shape to;
  /// A resize step has one set of taps for the rows and one for the columns.
  std::array<Taps, 2> taps;

  static PreprocessStep resizing(const Shape& image, const Shape& size, ResizeMethod method);
  /// Makes a step that converts 1 or 3 channels to "gray", "rgb", "bgr" or "yuv".
  static PreprocessStep recoloring(const Shape& image, std::string_view space);
};

/// All the steps must work in place.
void preprocess_in_place(std::span<const PreprocessStep> steps, std::span<float> sample);

void preprocess(std::span<const PreprocessStep> steps, std::vector<float>& sample);

}  // namespace deepassay
