#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/resample.hpp"
#include "data/augment.hpp"

// torchvision's geometric transforms, as steps of an augmentation. Sizes are {rows, columns}.
namespace deepassay::geometry {

using Size = std::array<std::int64_t, 2>;

/// An image of [rows, columns, channels], whose size a step may change.
struct Image {
  Shape shape;
  std::vector<float> values;
};

/// These are in the order of NumPy's and torchvision's names, which store keys hold as numbers.
enum class PaddingMode : std::uint8_t { constant, edge, reflect, symmetric };

struct Padding {
  /// The widths are left, top, right and bottom, as in torchvision.
  std::array<std::int64_t, 4> widths{};
  PaddingMode mode = PaddingMode::constant;
  /// A constant padding has one value for each channel.
  std::vector<float> fill;
};

/// Replaces a sample by its original image, which may have any size. `pixels` has all images one
/// after another, each as [rows, columns, channels]. Each channel is then scaled and offset.
AugmentStep originals(Array pixels, std::span<const Size> sizes, std::span<const float> scale,
                      std::span<const float> offset);
AugmentStep random_crop(Size size, const Padding& padding);
AugmentStep center_crop(Size size);
AugmentStep flip(bool is_vertical, double probability);
/// `scale` is the range of the crop's share of the area, and `ratio` that of its columns over rows.
AugmentStep random_resized_crop(Size size, ResizeMethod method, std::array<double, 2> scale,
                                std::array<double, 2> ratio);
AugmentStep resize(Size size, ResizeMethod method);

/// Draws as torchvision does, for an image of this shape.
GeometricDraw draw(const AugmentStep& step, const Shape& image, Random& random);

void apply(const AugmentStep& step, const GeometricDraw& drawn, std::size_t stored_row,
           Image& image);

}  // namespace deepassay::geometry
