// Convolution and pooling.
#include <ATen/ops/convolution.h>
#include <ATen/ops/ones.h>

#include <algorithm>
#include <limits>

#include "engine/network/layers/operation.hpp"
#include "engine/network/layers/pooling.hpp"
#include "engine/onnx/node.hpp"

namespace deepassay::engine::onnx {
namespace {

using In = const Node&;

Shape bounded_list(In n, const char* name, const Shape& fallback, std::int64_t least) {
  const Shape values = n.integers(name, fallback);
  // Below 2^20, a product of three values cannot overflow.
  const auto usual = [&](std::int64_t value) { return value >= least && value < 1 << 20; };
  if (values.size() != fallback.size() || !std::ranges::all_of(values, usual))
    throw InputError("its {} {} do not fit its input", name, to_text(values));
  return values;
}

struct Geometry {
  Shape lengths;
  Shape size;
  Shape strides;
  Shape dilations;
  Shape before;
  Shape after;
  std::string auto_pad;

  Geometry(In n, const Shape& kernel) : auto_pad(n.word("auto_pad", "NOTSET")) {
    const std::size_t axes = kernel.size();
    Node::require(axes >= 1 && axes <= 3 && n[0].sizes().size() == axes + 2 && n[0].numel() > 0,
                  "an unusual number of axes");
    lengths = n[0].sizes().slice(2).vec();
    size = bounded_list(n, "kernel_shape", kernel, 1);
    strides = bounded_list(n, "strides", Shape(axes, 1), 1);
    dilations = bounded_list(n, "dilations", Shape(axes, 1), 1);
    before = bounded_list(n, "pads", Shape(2 * axes, 0), 0);
    after.assign(before.begin() + std::ssize(kernel), before.end());
    before.resize(axes);
  }

  std::int64_t span(std::size_t axis) const { return ((size[axis] - 1) * dilations[axis]) + 1; }
  bool pads_same() const { return auto_pad.starts_with("SAME"); }

  void share_padding(std::size_t axis, std::int64_t total) {
    const std::int64_t lesser = total < 0 ? (total - 1) / 2 : total / 2;
    before[axis] = auto_pad == "SAME_UPPER" ? lesser : total - lesser;
    after[axis] = total - before[axis];
  }

  /// Returns the geometry of a window that slides over the input.
  static Geometry sliding(In n, const Shape& kernel, std::int64_t channels) {
    Geometry geometry(n, kernel);
    Shape padded{n[0].size(0), std::max(channels, n[0].size(1))};
    for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
      const std::int64_t length = geometry.lengths[axis];
      const std::int64_t last_start =
          (length - 1) / geometry.strides[axis] * geometry.strides[axis];
      if (geometry.pads_same())
        geometry.share_padding(
            axis, std::max<std::int64_t>(0, last_start + geometry.span(axis) - length));
      padded.push_back(length + geometry.before[axis] + geometry.after[axis]);
    }
    require_room(padded);
    return geometry;
  }

  /// Returns the end padding, plus what ceil_mode adds for a last window that starts inside.
  Shape after_rounding(In n) const {
    Shape more = after;
    for (std::size_t axis = 0; n.flag("ceil_mode") && axis < more.size(); ++axis) {
      const std::int64_t room = lengths[axis] + before[axis] + after[axis] - span(axis);
      const std::int64_t last_start = (room + strides[axis] - 1) / strides[axis] * strides[axis];
      if (last_start < lengths[axis] + before[axis]) more[axis] += last_start - room;
    }
    return more;
  }
};

Shape kernel_size(In n) {
  Node::require(n[1].dim() > 2 && n[1].numel() > 0, "a kernel without spatial axes");
  return n[1].sizes().slice(2).vec();
}

std::int64_t groups(In n) { return bounded_list(n, "group", {1}, 1)[0]; }

Tensor convolution(In n) {
  const Geometry geometry = Geometry::sliding(n, kernel_size(n), n[1].size(0));
  const Shape none(geometry.size.size(), 0);
  Tensor x = pad_last_axes(n[0], geometry.before, geometry.after, 0);
  Shape strides = geometry.strides;
  // Strided 1 x 1 kernels hit a oneDNN bug (see layers/convolution.cpp), so slice first.
  for (std::int64_t axis = 2; axis < x.dim() && c10::multiply_integers(kernel_size(n)) == 1; ++axis)
    x = x.slice(axis, 0, {}, std::exchange(strides[axis - 2], 1));
  return at::convolution(x, n[1], n.has(2) ? n[2] : Tensor(), strides, none, geometry.dilations,
                         false, none, groups(n));
}

Tensor transposed_convolution(In n) {
  Geometry geometry(n, kernel_size(n));
  const Shape none(geometry.size.size(), 0);
  const Shape extra = bounded_list(n, "output_padding", none, 0);
  Shape largest{n[0].size(0), n[1].size(1) * groups(n)};
  Shape cut_before;
  Shape cut_after;
  for (std::size_t axis = 0; axis < none.size(); ++axis) {
    const std::int64_t stride = geometry.strides[axis];
    const std::int64_t full = ((geometry.lengths[axis] - 1) * stride) + geometry.span(axis);
    if (n.has_attribute("output_shape")) {
      geometry.share_padding(
          axis, std::max<std::int64_t>(
                    0, full + extra[axis] - bounded_list(n, "output_shape", none, 1)[axis]));
      geometry.after[axis] =
          full + extra[axis] - geometry.before[axis] - n.integers("output_shape")[axis];
    } else if (geometry.pads_same()) {
      geometry.share_padding(axis, full + extra[axis] - (geometry.lengths[axis] * stride));
    }
    cut_before.push_back(-geometry.before[axis]);
    cut_after.push_back(extra[axis] - geometry.after[axis]);
    largest.push_back(full + std::abs(cut_before.back()) + std::abs(cut_after.back()));
  }
  require_room(largest);
  const Tensor cut = pad_last_axes(at::convolution(n[0], n[1], {}, geometry.strides, none,
                                                   geometry.dilations, true, none, groups(n)),
                                   cut_before, cut_after, 0);
  Shape by_channel(none.size() + 1, 1);
  by_channel[0] = cut.size(1);
  return n.has(2) ? cut + n[2].reshape(by_channel) : cut;
}

Tensor max_pool(In n) {
  const Geometry geometry = Geometry::sliding(n, n.integers("kernel_shape"), 1);
  const Tensor x = pad_last_axes(n[0].to(at::kFloat), geometry.before, geometry.after_rounding(n),
                                 -std::numeric_limits<double>::infinity());
  return window_maxima(x, geometry.size, geometry.strides, geometry.dilations)
      .to(n[0].scalar_type());
}

Tensor average_pool(In n) {
  const Geometry geometry = Geometry::sliding(n, n.integers("kernel_shape"), 1);
  const Shape none(geometry.size.size(), 0);
  Shape beyond = geometry.after_rounding(n);
  for (std::size_t axis = 0; axis < beyond.size(); ++axis) beyond[axis] -= geometry.after[axis];
  const auto means = [&](const Tensor& values, double padding) {
    Tensor x = pad_last_axes(pad_last_axes(values, geometry.before, geometry.after, padding), none,
                             beyond, 0);
    if (std::ranges::max(geometry.dilations) == 1)
      return window_means(x, geometry.size, geometry.strides);
    for (std::int64_t axis = 0; axis < std::ssize(none); ++axis) {
      x = x.unfold(axis + 2, geometry.span(axis), geometry.strides[axis])
              .slice(-1, 0, {}, geometry.dilations[axis])
              .mean(-1);
    }
    return x;
  };
  const Tensor cells = at::ones(geometry.lengths, n[0].options()).unsqueeze(0).unsqueeze(0);
  return means(n[0], 0) / means(cells, n.flag("count_include_pad") ? 1 : 0);
}

}  // namespace

OnnxKernels window_operators() {
  return {{"Conv", convolution},
          {"ConvTranspose", transposed_convolution},
          {"MaxPool", max_pool},
          {"AveragePool", average_pool}};
}

}  // namespace deepassay::engine::onnx
