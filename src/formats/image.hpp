#pragma once

#include <string>
#include <string_view>

#include "core/array.hpp"

namespace deepassay {

/// Whether the file starts as one of the formats that parse_image() reads.
bool is_image(std::string_view file);

/// Decodes a PNG, JPEG, BMP, GIF, WebP, TIFF or PNM file to [rows, columns, 1 or 3]. The values are
/// bytes, or have 16 bits if those of a PNG or TIFF file do. As in Keras and torchvision, only the
/// first frame counts, and transparency, gamma and orientation are ignored. Throws InputError for
/// a damaged or oversized image, or another format.
Array parse_image(std::string_view file);

/// `pixels` are bytes of [rows, columns, 1 or 3].
std::string to_png(const Array& pixels);

}  // namespace deepassay
