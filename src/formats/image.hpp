#pragma once

#include <string>
#include <string_view>

#include "core/array.hpp"

// Images become bytes of [rows, columns, 1 or 3]. As in Keras and torchvision, transparency, gamma
// and EXIF orientation are ignored. The parsers throw InputError for a damaged or oversized image.
namespace deepassay {

bool is_png(std::string_view file);
Array parse_png(std::string_view file);
std::string to_png(const Array& pixels);

bool is_jpeg(std::string_view file);
Array parse_jpeg(std::string_view file);

/// This limit holds a decoded colour image to 300 MB, however small its file is.
inline constexpr std::size_t max_pixels = 100'000'000;

}  // namespace deepassay
