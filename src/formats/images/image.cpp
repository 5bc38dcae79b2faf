#include "formats/image.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "formats/images/decoders.hpp"

namespace deepassay {
namespace {

using namespace std::string_view_literals;
using ImageDecoder = Array (*)(std::string_view);

bool has_at(std::string_view file, std::size_t offset, std::string_view signature) {
  return file.size() > offset && file.substr(offset).starts_with(signature);
}

/// Two letters alone would also match texts, so the size of a BMP's header must fit in one byte.
bool is_bitmap(std::string_view file) {
  if (file.starts_with("BM")) return has_at(file, 15, "\0\0\0"sv);
  return file.size() > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6' &&
         std::isspace(static_cast<unsigned char>(file[2])) != 0;
}

ImageDecoder decoder_of(std::string_view file) {
  if (file.starts_with("\x89PNG\r\n\x1A\n")) return images::parse_png;
  if (file.starts_with("\xFF\xD8\xFF")) return images::parse_jpeg;
  if (file.starts_with("GIF87a") || file.starts_with("GIF89a")) return images::parse_gif;
  if (file.starts_with("RIFF") && has_at(file, 8, "WEBP")) return images::parse_webp;
  for (const std::string_view tiff : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (file.starts_with(tiff)) return images::parse_tiff;
  }
  return is_bitmap(file) ? images::parse_bitmap : nullptr;
}

}  // namespace

Shape images::checked_shape(std::int64_t rows, std::int64_t columns, std::int64_t channels) {
  // This holds a decoded colour image to 300 MB, or twice that with 16 bits.
  constexpr std::int64_t max_pixels = 100'000'000;
  if (rows < 1 || columns < 1) throw InputError("the image has no pixels; save or copy it again");
  if (rows > max_pixels / columns)
    throw InputError("it has more than the limit of {} pixels", max_pixels);
  return {rows, columns, channels};
}

void images::refuse_as_damaged(std::string_view format, std::string_view cause) {
  throw InputError("the {} image cannot be read ({})", format, printable(cause));
}

bool is_image(std::string_view file) { return decoder_of(file) != nullptr; }

Array parse_image(std::string_view file) {
  if (const ImageDecoder decode = decoder_of(file)) return decode(file);
  if (file.empty()) throw InputError("the file is empty");
  if (file.starts_with("version https://git-lfs"))
    throw InputError("it is a Git LFS pointer; fetch the images with 'git lfs pull'");
  throw InputError("it is not a PNG, JPEG, BMP, GIF, WebP, TIFF or PNM image");
}

}  // namespace deepassay
