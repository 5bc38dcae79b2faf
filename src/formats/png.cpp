#include <png.h>

#include <algorithm>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/image.hpp"

namespace deepassay {
namespace {

// libpng is built so that exceptions may pass through it.
[[noreturn]] void fail(png_structp /*png*/, png_const_charp cause) {
  throw InputError("the PNG image is damaged ({}); save or copy it again", cause);
}

void read_bytes(png_structp png, png_bytep out, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) fail(png, "it is truncated");
  std::copy_n(rest.begin(), count, out);
  rest.remove_prefix(count);
}

struct Decoder {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail,
                                           [](png_structp, png_const_charp) {});
  png_infop info = png_create_info_struct(png);

  Decoder() = default;
  ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
};

}  // namespace

bool is_png(std::string_view file) { return file.starts_with("\x89PNG\r\n\x1A\n"); }

Array parse_png(std::string_view file) {
  const Decoder decoder;
  png_structp png = decoder.png;
  png_infop info = decoder.info;
  if (info == nullptr) throw std::bad_alloc();
  std::string_view rest = file;
  png_set_read_fn(png, &rest, read_bytes);
  png_read_info(png, info);
  const std::size_t rows = png_get_image_height(png, info);
  const std::size_t columns = png_get_image_width(png, info);
  if (!can_unpack_to(file.size(), rows * png_get_rowbytes(png, info)))
    fail(png, "its size is more than the file can hold");
  if (rows * columns > max_pixels)
    throw InputError("it has more than the limit of {} pixels", max_pixels);
  if (png_get_bit_depth(png, info) > 8)
    throw InputError(
        "it has 16 bits a value, which bytes would lose; save the images as one npy file");
  png_set_expand(png);
  png_set_strip_alpha(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const std::size_t channels = png_get_channels(png, info);
  std::vector<std::uint8_t> pixels(rows * columns * channels);
  std::vector<png_bytep> lines(rows);
  for (std::size_t row = 0; row < rows; ++row) lines[row] = &pixels[row * columns * channels];
  png_read_image(png, lines.data());
  return {{static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns),
           static_cast<std::int64_t>(channels)},
          std::move(pixels)};
}

std::string to_png(const Array& pixels) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(pixels.shape()[1]),
                  .height = static_cast<png_uint_32>(pixels.shape()[0]),
                  .format = pixels.shape()[2] == 1 ? 0U : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.values<std::uint8_t>().data(),
                                0, nullptr) == 0)
    throw RunError("an image cannot be encoded as PNG ({})", image.message);
  file.resize(size);
  return file;
}

}  // namespace deepassay
