#include "model/layers/window.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace deepassay {

void require_image(const LayerContext& context) {
  if (context.inputs[0].size() == 3) return;
  throw InputError("it needs an input of {}, but gets {}; a grey image has 1 channel",
                   context.layout == Layout::channels_last ? "[rows, columns, channels]"
                                                           : "[channels, rows, columns]",
                   to_text(context.inputs[0]));
}

Window Window::of(const LayerContext& context, const char* size_field) {
  require_image(context);
  const Shape& image = context.inputs[0];
  const auto size = context.layer.get<Shape>(size_field);
  const auto strides = context.layer.get<Shape>("strides");
  const bool same = context.layer.get<std::string>("padding") == "same";
  const auto slide = [&](std::size_t index) {
    WindowAxis axis{.input = image[index + (context.layout == Layout::channels_first ? 1 : 0)],
                    .size = size[index],
                    .stride = strides[index]};
    if (!same && axis.size > axis.input) {
      throw InputError(
          "its window {} is larger than its input {}; use a smaller one, or "
          "'padding: same'",
          to_text(size), to_text(image));
    }
    axis.output = ((axis.input - (same ? 1 : axis.size)) / axis.stride) + 1;
    const std::int64_t padding =
        std::max<std::int64_t>(0, ((axis.output - 1) * axis.stride) + axis.size - axis.input);
    axis.pad_before = padding / 2;
    axis.pad_after = padding - axis.pad_before;
    return axis;
  };
  return {slide(0), slide(1), image[context.channel_axis()]};
}

Shape Window::output_shape(std::int64_t output_channels, Layout layout) const {
  if (layout == Layout::channels_first) return {output_channels, rows.output, columns.output};
  return {rows.output, columns.output, output_channels};
}

}  // namespace deepassay
