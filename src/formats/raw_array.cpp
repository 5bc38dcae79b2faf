#include "formats/raw_array.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/error.hpp"

namespace deepassay {
namespace {

std::string to_row_major(std::string_view elements, const Shape& shape, std::size_t width) {
  std::string reordered(elements.size(), '\0');
  for (std::size_t from = 0; from < elements.size() / width; ++from) {
    std::size_t to = 0;
    std::size_t rest = from;
    for (const std::int64_t length : shape) {
      to = (to * length) + (rest % length);
      rest /= length;
    }
    std::memcpy(&reordered[to * width], &elements[from * width], width);
  }
  return reordered;
}

}  // namespace

Array take_array(const RawArray& header, std::string file) {
  const std::size_t width = size_of(header.dtype);
  if (header.shape.size() > max_axes) {
    throw InputError("the array has {} axes, over the limit of {}", header.shape.size(), max_axes);
  }
  auto needed = static_cast<double>(width);  // In a double, which cannot overflow.
  for (const std::int64_t length : header.shape) needed *= static_cast<double>(length);
  const auto present = static_cast<double>(file.size() - header.offset);
  if (needed != present) {
    throw InputError(
        "the file is {}: an array of shape {} needs {:.0f} bytes, but {:.0f} follow "
        "the header; save or copy it again",
        needed > present ? "truncated" : "too long", to_text(header.shape), needed, present);
  }
  if (header.big_endian != (std::endian::native == std::endian::big) && width > 1) {
    for (std::size_t at = header.offset; at < file.size(); at += width) {
      std::reverse(&file[at], &file[at] + width);
    }
  }
  if (!header.column_major) {
    return Array::from_bytes(header.dtype, header.shape, std::move(file), header.offset);
  }
  const std::string_view elements = std::string_view(file).substr(header.offset);
  return Array::from_bytes(header.dtype, header.shape, to_row_major(elements, header.shape, width));
}

}  // namespace deepassay
