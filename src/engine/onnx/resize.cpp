#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/network/layers/operation.hpp"
#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;

struct AxisScale {
  std::int64_t axis;
  double from;
  double to;
  double scale;
};

/// Upsample, and Resize in opset 10, had no choice of coordinates or rounding.
bool is_early(In n) { return n.call.name == "Upsample" || n.call.opset < 11; }

std::vector<double> given_scales(In n) {
  const std::size_t operand = is_early(n) ? 1 : 2;
  return n.has(operand) ? numbers_of(n[operand]) : std::vector<double>();
}

std::vector<AxisScale> axis_scales(In n) {
  Shape every(n[0].dim());
  std::iota(every.begin(), every.end(), 0);
  const std::vector<double> scales = given_scales(n);
  const std::vector<double> sizes = scales.empty() ? numbers_of(n[3]) : scales;
  std::vector<AxisScale> all;
  for (const std::int64_t axis : n.integers("axes", every)) {
    const auto from = static_cast<double>(n[0].size(axis));
    const double given = sizes.at(all.size());
    // The product is rounded to a float first, as the runtimes do.
    const double to = scales.empty() ? given : std::floor(static_cast<float>(from * given));
    // Floats represent whole numbers exactly only up to 2^24.
    Node::require(from >= 1 && to >= 1 && to < 1 << 24, "an unusual size");
    all.push_back({wrap_axis(axis, n[0].dim()), from, to, scales.empty() ? to / from : given});
  }
  const std::string policy = n.word("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch" || !scales.empty() || all.empty()) return all;
  const auto [least, most] = std::ranges::minmax(all, {}, &AxisScale::scale);
  for (AxisScale& axis : all) {
    axis.scale = policy == "not_larger" ? least.scale : most.scale;
    axis.to = std::max(1.0, std::round(axis.from * axis.scale));
  }
  return all;
}

double source_position(const std::string& mode, const AxisScale& axis, double index) {
  const double centred = ((index + 0.5) / axis.scale) - 0.5;
  if (mode == "half_pixel") return centred;
  if (mode == "asymmetric") return index / axis.scale;
  if (mode == "tf_half_pixel_for_nn") return centred + 0.5;
  if (mode == "pytorch_half_pixel") return axis.to > 1 ? centred : 0;
  if (mode == "align_corners") {
    // The tolerance allows for scales that were rounded to floats.
    Node::require(std::abs((axis.from * axis.scale) - axis.to) < 1e-4,
                  "aligned corners at a size that is not whole, on which runtimes disagree");
    return axis.to > 1 ? index * (axis.from - 1) / (axis.to - 1) : 0;
  }
  Node::require(mode == "half_pixel_symmetric", "coordinates of the kind " + quote(mode));
  return centred + (axis.from / 2 * (1 - (axis.to / (axis.from * axis.scale))));
}

double nearest_cell(In n, const AxisScale& axis, double exact) {
  const double position = static_cast<float>(exact);
  const char* early = axis.scale < 1 ? "ceil" : "floor";
  const std::string rounding = n.word("nearest_mode", is_early(n) ? early : "round_prefer_floor");
  if (rounding == "floor") return std::floor(position);
  if (rounding == "ceil") return std::ceil(position);
  return rounding == "round_prefer_ceil" ? std::floor(position + 0.5) : std::ceil(position - 0.5);
}

Taps taps_for(In n, const AxisScale& axis) {
  const std::string mode = n.word("mode", "nearest");
  const std::string coordinates =
      n.word("coordinate_transformation_mode", is_early(n) ? "asymmetric" : "half_pixel");
  const Interpolation interpolation{mode == "cubic", n.number("cubic_coeff_a", -0.75),
                                    n.flag("antialias") ? std::max(1.0, 1 / axis.scale) : 1,
                                    n.flag("exclude_outside")};
  Taps taps(static_cast<std::size_t>(axis.to));
  for (std::size_t index = 0; index < taps.size(); ++index) {
    const double position = source_position(coordinates, axis, static_cast<double>(index));
    if (mode == "nearest") {
      const double cell = std::clamp(nearest_cell(n, axis, position), 0.0, axis.from - 1);
      taps[index] = {{static_cast<std::int64_t>(cell), 1}};
    } else {
      taps[index] = interpolation.at(position, static_cast<std::int64_t>(axis.from));
    }
  }
  return taps;
}

Tensor resize(In n) {
  Tensor x = n[0];
  for (const AxisScale& axis : axis_scales(n)) {
    source_position(n.word("coordinate_transformation_mode", "half_pixel"), axis, 0);
    if (axis.scale == 1) continue;
    require_room({x.numel() / x.size(axis.axis), static_cast<std::int64_t>(axis.to)});
    x = resample_axis(x, axis.axis, taps_for(n, axis));
  }
  return x;
}

}  // namespace

OnnxKernels resize_operators() {
  return {{"Resize", resize, {1, 2, 3}}, {"Upsample", resize, {1}}};
}

}  // namespace deepassay::engine::onnx
