#include <turbojpeg.h>

#include "core/error.hpp"
#include "formats/image.hpp"

namespace deepassay {

bool is_jpeg(std::string_view file) { return file.starts_with("\xFF\xD8\xFF"); }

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
    if (status == 0 || harmless) return;
    throw InputError("the JPEG image cannot be read ({}); save or copy it again", cause);
  };
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  // Each scan passes over the whole image, so thousands of them would stall the decoder.
  tj3Set(decoder, TJPARAM_SCANLIMIT, 100);
  tj3Set(decoder, TJPARAM_SAVEMARKERS, 0);
  check(tj3DecompressHeader(decoder, bytes, file.size()));
  const bool grey = tj3Get(decoder, TJPARAM_COLORSPACE) == TJCS_GRAY;
  const Shape shape{tj3Get(decoder, TJPARAM_JPEGHEIGHT), tj3Get(decoder, TJPARAM_JPEGWIDTH),
                    grey ? 1 : 3};
  const auto pixels = static_cast<std::size_t>(shape[0] * shape[1]);
  // A block of 64 pixels takes at least one bit.
  if (shape[0] < 1 || shape[1] < 1 || pixels > file.size() * 8 * 64)
    throw InputError("the JPEG image is truncated or damaged; save or copy it again");
  if (pixels > max_pixels) throw InputError("it has more than the limit of {} pixels", max_pixels);
  std::vector<std::uint8_t> values(element_count(shape));
  check(tj3Decompress8(decoder, bytes, file.size(), values.data(), 0, grey ? TJPF_GRAY : TJPF_RGB));
  return {shape, std::move(values)};
}

}  // namespace deepassay
