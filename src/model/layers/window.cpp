#include "model/layers/window.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"

namespace deepassay {
namespace {

/// Reads the axes' sizes, strides and dilations, and any explicit padding.
Sliding read_axes(const LayerContext& context, const char* size_field) {
  const Layer& layer = context.layer;
  Sliding sliding{.input = Lattice::of(context)};
  const Json& padding = layer.fields.at("padding");
  for (std::size_t i = 0; i < sliding.input.lengths.size(); ++i) {
    WindowAxis axis{.input = sliding.input.lengths[i],
                    .size = layer.get<Shape>(size_field).at(i),
                    .stride = layer.get<Shape>("strides").at(i)};
    if (layer.fields.contains("dilation_rate"))
      axis.dilation = layer.get<Shape>("dilation_rate").at(i);
    if (padding.is_array()) {
      padding.at(i).at(0).get_to(axis.pad_before);
      padding.at(i).at(1).get_to(axis.pad_after);
    }
    sliding.axes.push_back(axis);
  }
  return sliding;
}

}  // namespace

Lattice Lattice::of(const LayerContext& context) {
  const std::size_t axes = context.layer.traits().axes;
  const Shape& input = context.inputs[0];
  const bool last = context.layout == Layout::channels_last;
  if (input.size() != axes + 1) {
    const char* names = std::array{"steps", "rows, columns", "depth, rows, columns"}.at(axes - 1);
    throw InputError("it needs an input of [{}{}{}], but gets {}{}", last ? "" : "channels, ",
                     names, last ? ", channels" : "", to_text(input),
                     axes == 2 ? "; a grey image has 1 channel" : "");
  }
  return {{input.begin() + (last ? 0 : 1), input.end() - (last ? 1 : 0)},
          input[context.channel_axis()],
          context.layout};
}

Shape Lattice::shape() const {
  Shape all = lengths;
  all.insert(layout == Layout::channels_first ? all.begin() : all.end(), channels);
  return all;
}

Sliding Sliding::of(const LayerContext& context, const char* size_field) {
  Sliding sliding = read_axes(context, size_field);
  const Json& padding = context.layer.fields.at("padding");
  for (WindowAxis& axis : sliding.axes) {
    if (padding == "same") {
      const std::int64_t last_start = (axis.input - 1) / axis.stride * axis.stride;
      const std::int64_t total = std::max<std::int64_t>(0, last_start + axis.span() - axis.input);
      axis.pad_before = total / 2;
      axis.pad_after = total - axis.pad_before;
    } else if (padding == "causal") {
      axis.pad_before = axis.span() - 1;
    }
    const std::int64_t padded = axis.input + axis.pad_before + axis.pad_after;
    if (axis.span() > padded) {
      throw InputError(
          "its window {} is larger than its input {}; use a smaller one, or 'padding: same'",
          to_text(sliding.each(&WindowAxis::size)), to_text(context.inputs[0]));
    }
    axis.output = ((padded - axis.span()) / axis.stride) + 1;
  }
  return sliding;
}

Sliding Sliding::transposed(const LayerContext& context) {
  Sliding sliding = read_axes(context, "kernel_size");
  const Json& padding = context.layer.fields.at("padding");
  const auto extras = context.layer.get<Shape>("output_padding");
  if (extras.size() > sliding.axes.size()) throw InputError("its output_padding is too long");
  for (std::size_t i = 0; i < sliding.axes.size(); ++i) {
    WindowAxis& axis = sliding.axes[i];
    const std::int64_t full = ((axis.input - 1) * axis.stride) + axis.span();
    const std::int64_t extra = extras.empty() ? -1 : extras[std::min(i, extras.size() - 1)];
    axis.output = full - axis.pad_before - axis.pad_after + std::max<std::int64_t>(0, extra);
    if (padding == "same") {
      axis.output = extra < 0 ? axis.input * axis.stride : axis.output - (axis.span() / 2 * 2);
      axis.pad_before = std::max<std::int64_t>(0, full - axis.output) / 2;
    } else if (padding == "valid" && extra < 0) {
      axis.output = std::max(full, axis.input * axis.stride);
    }
    axis.pad_after = full - axis.pad_before - axis.output;
  }
  return sliding;
}

Window Sliding::plane() const {
  return {axes.size() == 1 ? WindowAxis{.input = 1, .size = 1, .output = 1} : axes[0], axes.back(),
          input.channels};
}

Shape Sliding::each(std::int64_t WindowAxis::* member) const {
  Shape values;
  for (const WindowAxis& axis : axes) values.push_back(axis.*member);
  return values;
}

Shape Sliding::output_shape(std::int64_t channels) const {
  return Lattice{each(&WindowAxis::output), channels, input.layout}.shape();
}

}  // namespace deepassay
