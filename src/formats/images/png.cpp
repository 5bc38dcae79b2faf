#include <png.h>

#include <algorithm>
#include <bit>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/image.hpp"
#include "formats/images/decoders.hpp"

namespace deepassay {
namespace {

// libpng is built so that exceptions may pass through it.
[[noreturn]] void fail(png_structp /*png*/, png_const_charp cause) {
  images::refuse_as_damaged("PNG", cause);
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

Array images::parse_png(std::string_view file) {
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
  const bool is_deep = png_get_bit_depth(png, info) > 8;
  const bool is_color = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0;
  const Shape shape = checked_shape(static_cast<std::int64_t>(rows),
                                    static_cast<std::int64_t>(columns), is_color ? 3 : 1);
  png_set_expand(png);
  png_set_strip_alpha(png);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const std::size_t line_bytes = png_get_rowbytes(png, info);
  std::string pixels(rows * line_bytes, '\0');
  std::vector<png_bytep> lines(rows);
  for (std::size_t row = 0; row < rows; ++row)
    lines[row] = reinterpret_cast<png_bytep>(&pixels[row * line_bytes]);
  png_read_image(png, lines.data());
  return Array::from_bytes(is_deep ? DType::u16 : DType::u8, shape, std::move(pixels));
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
