#include "formats/raw_array.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/bytes.hpp"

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

std::string swap_byte_order(std::string_view elements, std::size_t width) {
  std::string swapped(elements);
  for (std::size_t at = 0; at < swapped.size(); at += width)
    std::reverse(&swapped[at], &swapped[at] + width);
  return swapped;
}

float from_half(std::uint16_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1FU);
  const auto fraction = static_cast<float>(bits & 0x3FFU);
  float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 0x1F) {
    size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  }
  return (bits & 0x8000U) != 0 ? -size : size;
}

Array widen(const Array& narrow, RawArray::Narrow kind) {
  std::vector<float> values = narrow.to_floats();
  for (float& value : values) {
    const auto bits = static_cast<std::uint16_t>(value);
    value = kind == RawArray::Narrow::half ? from_half(bits)
                                           : std::bit_cast<float>(std::uint32_t{bits} << 16U);
  }
  return {narrow.shape(), std::move(values)};
}

}  // namespace

Array take_array(const RawArray& header, const Bytes& file) {
  const std::size_t width = size_of(header.dtype);
  if (header.shape.size() > max_axes) {
    throw InputError("the array has {} axes, over the limit of {}", header.shape.size(), max_axes);
  }
  auto needed = static_cast<double>(width);  // A double cannot overflow here.
  double bound = 1;                          // This bound also holds for an empty array.
  for (const std::int64_t length : header.shape) {
    needed *= static_cast<double>(length);
    bound *= length < 0 ? 1e18 : std::max(1.0, static_cast<double>(length));
  }
  if (bound >= 1e18) throw InputError("the array's shape {} is damaged", to_text(header.shape));
  const auto present = static_cast<double>(file.size() - header.offset);
  if (needed != present) {
    throw InputError(
        "the file is {}: an array of shape {} needs {:.0f} bytes, but {:.0f} follow "
        "the header; save or copy it again",
        needed > present ? "truncated" : "too long", to_text(header.shape), needed, present);
  }
  const bool swaps = header.big_endian != (std::endian::native == std::endian::big) && width > 1;
  const bool widens = header.narrow != RawArray::Narrow::no;
  if ((swaps || widens || header.column_major) && needed * (widens ? 2 : 1) > max_data_bytes) {
    throw InputError(
        "converting the array takes more than the limit of {}; save it little-endian, in C order "
        "and not as 16-bit floats, so that it can be mapped",
        format_bytes(max_data_bytes));
  }
  Bytes elements = file.part(header.offset);
  if (swaps) elements = swap_byte_order(elements.view(), width);
  if (header.column_major) elements = to_row_major(elements.view(), header.shape, width);
  const Array array = Array::from_bytes(header.dtype, header.shape, elements);
  return widens ? widen(array, header.narrow) : array;
}

}  // namespace deepassay
