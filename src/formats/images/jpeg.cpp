#include <turbojpeg.h>

#include "formats/images/decoders.hpp"

namespace deepassay::images {
namespace {

/// Adobe's programs, whose convention Pillow follows too, store 255 for no ink.
std::vector<std::uint8_t> rgb_of_inks(std::span<const std::uint8_t> inks) {
  std::vector<std::uint8_t> colors(inks.size() / 4 * 3);
  for (std::size_t i = 0; i < colors.size(); ++i) {
    const std::span<const std::uint8_t> pixel = inks.subspan(i / 3 * 4, 4);
    colors[i] = static_cast<std::uint8_t>(((pixel[i % 3] * pixel[3]) + 127) / 255);
  }
  return colors;
}

}  // namespace

Array parse_jpeg(std::string_view file) {
  const std::unique_ptr<void, decltype(&tj3Destroy)> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle decoder = owner.get();
  if (decoder == nullptr) throw std::bad_alloc();
  // For a truncated file libjpeg only warns, and fills the rest with grey.
  const auto check = [&](int status) {
    const std::string_view cause = tj3GetErrorStr(decoder);
    const bool harmless = tj3GetErrorCode(decoder) == TJERR_WARNING &&
                          (cause.find("extraneous bytes") != std::string_view::npos ||
                           cause.find("JFIF revision") != std::string_view::npos);
    if (status != 0 && !harmless) refuse_as_damaged("JPEG", cause);
  };
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  // Each scan passes over the whole image, so thousands of them would stall the decoder.
  tj3Set(decoder, TJPARAM_SCANLIMIT, 100);
  tj3Set(decoder, TJPARAM_SAVEMARKERS, 0);
  check(tj3DecompressHeader(decoder, bytes, file.size()));
  const int space = tj3Get(decoder, TJPARAM_COLORSPACE);
  const std::int64_t rows = tj3Get(decoder, TJPARAM_JPEGHEIGHT);
  const std::int64_t columns = tj3Get(decoder, TJPARAM_JPEGWIDTH);
  // A block of 64 pixels takes at least one bit.
  if (rows * columns > std::ssize(file) * 8 * 64)
    refuse_as_damaged("JPEG", "it is truncated or damaged");
  const Shape shape = checked_shape(rows, columns, space == TJCS_GRAY ? 1 : 3);
  const auto decode = [&](int format, std::int64_t channels) {
    std::vector<std::uint8_t> values(rows * columns * channels);
    check(tj3Decompress8(decoder, bytes, file.size(), values.data(), 0, format));
    return values;
  };
  if (space == TJCS_CMYK || space == TJCS_YCCK) return {shape, rgb_of_inks(decode(TJPF_CMYK, 4))};
  return {shape, decode(space == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB, shape[2])};
}

}  // namespace deepassay::images
