#include <webp/demux.h>

#include <memory>

#include "formats/images/decoders.hpp"

namespace deepassay::images {

// The decoder of animations reads single pictures too.
Array parse_webp(std::string_view file) {
  const WebPData data{reinterpret_cast<const std::uint8_t*>(file.data()), file.size()};
  int rows = 0;
  int columns = 0;
  if (WebPGetInfo(data.bytes, data.size, &columns, &rows) == 0)
    refuse_as_damaged("WebP", "its header is damaged");
  const Shape shape = checked_shape(rows, columns, 3);
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info{};
  std::uint8_t* rgba = nullptr;
  int time = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &info) == 0 ||
      std::cmp_not_equal(info.canvas_height, shape[0]) ||
      std::cmp_not_equal(info.canvas_width, shape[1]) ||
      WebPAnimDecoderGetNext(decoder.get(), &rgba, &time) == 0)
    refuse_as_damaged("WebP", "it is truncated or damaged");
  std::vector<std::uint8_t> colors(element_count(shape));
  for (std::size_t i = 0; i < colors.size(); ++i) colors[i] = rgba[i + (i / 3)];
  return {shape, std::move(colors)};
}

}  // namespace deepassay::images
