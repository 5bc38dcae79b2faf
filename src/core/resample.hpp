#pragma once

#include <cstdint>
#include <vector>

// Resizing along one axis is expressed as weighted sums. Pixel centres are at whole numbers.
namespace deepassay {

struct Tap {
  std::int64_t index = 0;
  float weight = 0;
};

/// Lists, for each output position, the inputs that it is a weighted sum of.
using Taps = std::vector<std::vector<Tap>>;

struct Interpolation {
  bool cubic = false;
  /// This is the parameter of Keys' cubic kernel, with the default of ONNX's Resize.
  double cubic_coefficient = -0.75;
  /// Above 1, the kernel is widened by this factor, which removes aliasing when shrinking.
  double widening = 1;
  /// Positions beyond the edge are left out, instead of repeating the edge.
  bool exclude_outside = false;

  std::vector<Tap> at(double position, std::int64_t length) const;
};

enum class ResizeMethod : std::uint8_t {
  nearest,
  bilinear,   ///< Matches TensorFlow 2 and OpenCV.
  antialias,  ///< Matches the bilinear filter of Pillow and torchvision.
  /// Matches the bilinear filter of TensorFlow 1, which aligns the first pixels' corners.
  bilinear_from_corner,
};

Taps resize_taps(std::int64_t from, std::int64_t to, ResizeMethod method);

}  // namespace deepassay
