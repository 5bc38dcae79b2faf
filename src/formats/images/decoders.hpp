#pragma once

#include <string_view>

#include "core/array.hpp"
#include "core/error.hpp"

// Each decoder gets a file with its format's signature, and does what parse_image() describes.
namespace deepassay::images {

Array parse_png(std::string_view file);
Array parse_jpeg(std::string_view file);
Array parse_gif(std::string_view file);
Array parse_webp(std::string_view file);
Array parse_tiff(std::string_view file);
/// Reads BMP and PNM files.
Array parse_bitmap(std::string_view file);

/// Returns the shape of an image. Throws InputError if it is empty or has too many pixels, so call
/// it before allocating them.
Shape checked_shape(std::int64_t rows, std::int64_t columns, std::int64_t channels);

[[noreturn]] void refuse_as_damaged(std::string_view format, std::string_view cause);

}  // namespace deepassay::images
