#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "formats/images/decoders.hpp"

namespace deepassay::images {
namespace {

/// No strip or tile of an image within the limit on pixels is larger.
constexpr tmsize_t max_block_bytes = 800'000'000;

/// An open TIFF file in memory.
class Tiff {
 public:
  explicit Tiff(std::string_view file) : file_(file) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), max_block_bytes);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_error, nullptr);
    const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
    const auto size = [](thandle_t self) -> toff_t { return of(self).file_.size(); };
    tiff_.reset(TIFFClientOpenExt(
        "", "rm", this, read, write, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr,
        options.get()));
    require(tiff_ != nullptr);
  }

  TIFF* get() const { return tiff_.get(); }

  template <class Value>
  Value field(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  void require(bool holds) const {
    if (!holds)
      refuse_as_damaged("TIFF", error_[0] != '\0' ? error_.data() : "it is truncated or damaged");
  }

 private:
  static Tiff& of(thandle_t self) { return *static_cast<Tiff*>(self); }

  static tmsize_t read(thandle_t self, void* out, tmsize_t count) {
    Tiff& own = of(self);
    const std::size_t start = std::min(own.position_, own.file_.size());
    const std::size_t copied = own.file_.copy(static_cast<char*>(out), count, start);
    own.position_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t seek(thandle_t self, toff_t offset, int whence) {
    Tiff& own = of(self);
    if (whence != SEEK_CUR) own.position_ = whence == SEEK_END ? own.file_.size() : 0;
    return own.position_ += offset;
  }

  /// Returning 1 keeps the library from printing the message.
  static int note_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                        va_list values) {
    if (self != nullptr && of(self).error_[0] == '\0')
      std::ignore = std::vsnprintf(of(self).error_.data(), of(self).error_.size(), format, values);
    return 1;
  }

  std::string_view file_;
  std::size_t position_ = 0;
  std::array<char, 200> error_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

/// Reads grey or RGB samples as they are stored. The library's own conversion would cut them to 8
/// bits and multiply them by their transparency.
template <class Value>
Array read_samples(const Tiff& tiff, const Shape& shape) {
  const bool is_tiled = TIFFIsTiled(tiff.get()) != 0;
  const bool is_planar = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::int64_t step = is_planar ? 1 : tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const std::int64_t width = is_tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : shape[1];
  const std::int64_t height = std::min<std::int64_t>(
      shape[0], tiff.field<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP));
  const tmsize_t block_bytes = is_tiled ? TIFFTileSize(tiff.get()) : TIFFStripSize(tiff.get());
  tiff.require(width > 0 && height > 0 && block_bytes > 0 && block_bytes <= max_block_bytes);
  std::vector<Value> block((block_bytes / sizeof(Value)) + 1);
  std::vector<Value> values(element_count(shape));
  const auto copy_block = [&](std::uint32_t top, std::uint32_t left, std::uint16_t plane) {
    const tmsize_t bytes =
        is_tiled ? TIFFReadTile(tiff.get(), block.data(), left, top, 0, plane)
                 : TIFFReadEncodedStrip(tiff.get(), TIFFComputeStrip(tiff.get(), top, plane),
                                        block.data(), block_bytes);
    const std::int64_t rows = std::min(height, shape[0] - top);
    const std::int64_t columns = std::min(width, shape[1] - left);
    tiff.require(bytes >= rows * width * step * std::int64_t{sizeof(Value)});
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        std::copy_n(&block[((row * width) + column) * step], is_planar ? 1 : shape[2],
                    &values[((((top + row) * shape[1]) + left + column) * shape[2]) + plane]);
      }
    }
  };
  for (std::int64_t plane = 0; plane < (is_planar ? shape[2] : 1); ++plane) {
    for (std::int64_t top = 0; top < shape[0]; top += height) {
      for (std::int64_t left = 0; left < shape[1]; left += width)
        copy_block(static_cast<std::uint32_t>(top), static_cast<std::uint32_t>(left),
                   static_cast<std::uint16_t>(plane));
    }
  }
  return {shape, std::move(values)};
}

/// Lets the library convert palettes, single bits, CMYK and YCbCr.
Array read_converted(const Tiff& tiff, const Shape& shape) {
  std::vector<std::uint32_t> pixels(shape[0] * shape[1]);
  tiff.require(TIFFReadRGBAImageOriented(tiff.get(), static_cast<std::uint32_t>(shape[1]),
                                         static_cast<std::uint32_t>(shape[0]), pixels.data(),
                                         tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) != 0);
  std::vector<std::uint8_t> values;
  values.reserve(element_count(shape));
  for (const std::uint32_t pixel : pixels) {
    for (std::int64_t channel = 0; channel < shape[2]; ++channel)
      values.push_back(static_cast<std::uint8_t>(pixel >> (8 * channel)));
  }
  return {shape, std::move(values)};
}

}  // namespace

Array parse_tiff(std::string_view file) {
  const Tiff tiff(file);
  const auto bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const auto meaning = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
  const bool is_grey = meaning == PHOTOMETRIC_MINISBLACK || meaning == PHOTOMETRIC_MINISWHITE;
  const Shape shape = checked_shape(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                                    tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), is_grey ? 1 : 3);
  if (bits > 16 || tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT)
    throw InputError(
        "its values are signed, floats or over 16 bits; save the images as an npy file");
  const bool is_plain = meaning == PHOTOMETRIC_MINISBLACK || meaning == PHOTOMETRIC_RGB;
  if (is_plain && samples > shape[2] + 1)
    throw InputError("it has {} channels; save the images as an npy file", samples);
  if (!is_plain || std::cmp_less(samples, shape[2]) || bits % 8 != 0)
    return read_converted(tiff, shape);
  return bits == 8 ? read_samples<std::uint8_t>(tiff, shape)
                   : read_samples<std::uint16_t>(tiff, shape);
}

}  // namespace deepassay::images
