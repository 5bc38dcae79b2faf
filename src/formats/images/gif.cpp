#include <gif_lib.h>

#include <algorithm>
#include <memory>

#include "formats/images/decoders.hpp"

namespace deepassay::images {
namespace {

int read_gif_bytes(GifFileType* gif, GifByteType* out, int count) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  const std::size_t copied = rest.copy(reinterpret_cast<char*>(out), count);
  rest.remove_prefix(copied);
  return static_cast<int>(copied);
}

void check_gif(int status) {
  if (status == GIF_ERROR) refuse_as_damaged("GIF", "it is truncated or damaged");
}

/// The library could read all frames at once, but an animation may have thousands.
void go_to_first_frame(GifFileType* gif) {
  for (GifRecordType record{}; record != IMAGE_DESC_RECORD_TYPE;) {
    check_gif(DGifGetRecordType(gif, &record));
    if (record == TERMINATE_RECORD_TYPE) refuse_as_damaged("GIF", "it has no picture");
    if (record != EXTENSION_RECORD_TYPE) continue;
    int code = 0;
    GifByteType* block = nullptr;
    check_gif(DGifGetExtension(gif, &code, &block));
    while (block != nullptr) check_gif(DGifGetExtensionNext(gif, &block));
  }
  check_gif(DGifGetImageDesc(gif));
}

/// Returns the index into the palette of each pixel of the canvas.
std::vector<GifPixelType> read_frame(GifFileType* gif, const Shape& canvas) {
  const GifImageDesc& frame = gif->Image;
  std::vector<GifPixelType> indices(canvas[0] * canvas[1]);
  // Each pass has a first row and a step.
  std::vector<std::pair<int, int>> passes{{0, 1}};
  if (frame.Interlace) passes = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
  for (const auto& [first, step] : passes) {
    for (int row = first; row < frame.Height; row += step)
      check_gif(
          DGifGetLine(gif, &indices[((frame.Top + row) * canvas[1]) + frame.Left], frame.Width));
  }
  return indices;
}

}  // namespace

Array parse_gif(std::string_view file) {
  int error = 0;
  const auto close = [](GifFileType* opened) { DGifCloseFile(opened, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&file, read_gif_bytes, &error));
  check_gif(gif ? GIF_OK : GIF_ERROR);
  go_to_first_frame(gif.get());
  const GifImageDesc& frame = gif->Image;
  const ColorMapObject* map = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  if (map == nullptr || frame.Width < 1 || frame.Height < 1)
    refuse_as_damaged("GIF", "it has no colours or no pixels");
  std::vector<GifColorType> palette(map->Colors, map->Colors + map->ColorCount);
  palette.resize(256);
  const bool is_grey = std::ranges::all_of(palette, [](const GifColorType& color) {
    return color.Red == color.Green && color.Red == color.Blue;
  });
  const Shape shape =
      checked_shape(std::max(gif->SHeight, frame.Top + frame.Height),
                    std::max(gif->SWidth, frame.Left + frame.Width), is_grey ? 1 : 3);
  std::vector<std::uint8_t> values;
  values.reserve(element_count(shape));
  for (const GifPixelType index : read_frame(gif.get(), shape)) {
    values.push_back(palette[index].Red);
    if (!is_grey) values.insert(values.end(), {palette[index].Green, palette[index].Blue});
  }
  return {shape, std::move(values)};
}

}  // namespace deepassay::images
