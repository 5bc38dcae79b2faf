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
    divide,  ///< By one operand for all elements, or by one for each.
    multiply,
    subtract,
    standardize_sample,
    crop,          ///< Operands: the first row and column.
    resize,        ///< Operand: the ResizeMethod.
    mix_channels,  ///< Operands: for each new channel, a weight for each old one and an offset.
    channels_first,
    fft_magnitude,
  };
  Kind kind = Kind::divide;
  std::vector<float> operands;
  /// Empty for a step that works in place.
  Shape from;
  Shape to;
  /// For resize: of the rows and of the columns.
  std::array<Taps, 2> taps;

  static PreprocessStep resizing(const Shape& image, const Shape& size, ResizeMethod method);
  /// From 1 or 3 channels to "gray", "rgb", "bgr" or "yuv".
  static PreprocessStep recoloring(const Shape& image, std::string_view space);
};

/// For steps that all work in place.
void preprocess_in_place(std::span<const PreprocessStep> steps, std::span<float> sample);

void preprocess(std::span<const PreprocessStep> steps, std::vector<float>& sample);

}  // namespace deepassay
