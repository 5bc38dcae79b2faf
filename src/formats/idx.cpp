#include "formats/idx.hpp"

#include <algorithm>
#include <optional>

#include "core/error.hpp"
#include "formats/raw_array.hpp"

namespace deepassay {
namespace {

std::optional<DType> element_type(std::string_view file) {
  if (file.size() < 4 || file[0] != 0 || file[1] != 0) return std::nullopt;
  switch (file[2]) {
    case 0x08:
      return DType::u8;
    case 0x09:
      return DType::i8;
    case 0x0B:
      return DType::i16;
    case 0x0C:
      return DType::i32;
    case 0x0D:
      return DType::f32;
    case 0x0E:
      return DType::f64;
    default:
      return std::nullopt;
  }
}

}  // namespace

bool is_idx(std::string_view file) { return element_type(file).has_value(); }

Array parse_idx(const Bytes& bytes) {
  const std::string_view file = bytes.view();
  const std::optional<DType> dtype = element_type(file);
  if (!dtype) throw InputError("it is not an idx file");
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(file[at]); };
  RawArray header{.dtype = *dtype, .offset = 4 + (std::size_t{4} * byte(3)), .big_endian = true};
  if (header.offset > file.size()) {
    throw InputError("the file is truncated within its idx header; copy or download it again");
  }
  for (std::size_t at = 4; at < header.offset; at += 4) {
    std::int64_t length = 0;
    for (std::size_t i = 0; i < 4; ++i) length = (length * 256) + byte(at + i);
    header.shape.push_back(length);
  }
  return take_array(header, bytes);
}

std::string refill_idx(std::string_view file, const Array& values) {
  std::string data(values.bytes());
  const auto width = static_cast<std::ptrdiff_t>(size_of(values.dtype()));
  for (auto value = data.begin(); value != data.end(); value += width)
    std::reverse(value, value + width);
  return std::string(file.substr(0, 4 + (4 * values.shape().size()))) + data;
}

}  // namespace deepassay
