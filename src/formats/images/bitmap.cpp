#include <leptonica/allheaders.h>

#include <memory>

#include "formats/images/decoders.hpp"

namespace deepassay::images {
namespace {

struct PixDeleter {
  void operator()(PIX* pix) const { pixDestroy(&pix); }
};

using Bitmap = std::unique_ptr<PIX, PixDeleter>;

}  // namespace

Array parse_bitmap(std::string_view file) {
  [[maybe_unused]] static const l_int32 silenced = setMsgSeverity(L_SEVERITY_NONE);
  const std::string_view format = file[0] == 'B' ? "BMP" : "PNM";
  const auto require = [&](bool holds) {
    if (!holds) refuse_as_damaged(format, "it is compressed, truncated or damaged");
  };
  const auto* bytes = reinterpret_cast<const l_uint8*>(file.data());
  l_int32 rows = 0;
  l_int32 columns = 0;
  require(pixReadHeaderMem(bytes, file.size(), nullptr, &columns, &rows, nullptr, nullptr,
                           nullptr) == 0);
  Shape shape = checked_shape(rows, columns, 1);
  // No pixel takes less than a bit.
  require(shape[0] * shape[1] <= 8 * std::ssize(file));
  const Bitmap stored(pixReadMem(bytes, file.size()));
  require(stored != nullptr);
  // The library would take a BMP's colours of five bits each for one grey value.
  if (pixGetDepth(stored.get()) == 16)
    throw InputError("{} images of 16 bits are not read; convert it to PNG", format);
  Bitmap pixels(pixRemoveColormap(stored.get(), REMOVE_CMAP_BASED_ON_SRC));
  if (pixels && pixGetDepth(pixels.get()) < 8) pixels.reset(pixConvertTo8(pixels.get(), 0));
  require(pixels != nullptr);
  if (pixGetDepth(pixels.get()) == 32) shape[2] = 3;
  std::vector<std::uint8_t> values;
  values.reserve(element_count(shape));
  for (l_int32 row = 0; row < rows; ++row) {
    for (l_int32 column = 0; column < columns; ++column) {
      l_uint32 pixel = 0;
      pixGetPixel(pixels.get(), column, row, &pixel);
      for (std::int64_t channel = 0; channel < shape[2]; ++channel)
        values.push_back(
            static_cast<std::uint8_t>(shape[2] == 1 ? pixel : pixel >> (24 - (8 * channel))));
    }
  }
  return {shape, std::move(values)};
}

}  // namespace deepassay::images
