#include "formats/npy.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "formats/bytes.hpp"
#include "formats/raw_array.hpp"

namespace deepassay {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

[[noreturn]] void fail_header() {
  throw InputError("its NumPy header is truncated or damaged; save or copy the file again");
}

/// Returns what follows `key` in the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail_header();
  return trim(header.substr(colon + 1));
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) fail_header();
  text = text.substr(1, text.find(')') - 1);
  Shape shape;
  while (!trim(text).empty()) {
    std::string_view digits = trim(text.substr(0, text.find(',')));
    if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2 wrote this suffix.
    const double length = parse_number(digits).value_or(-1);
    if (length < 0 || length >= 1e15 || length != std::floor(length)) fail_header();
    shape.push_back(static_cast<std::int64_t>(length));
    text = text.find(',') == std::string_view::npos ? "" : text.substr(text.find(',') + 1);
  }
  return shape;
}

DType stored_type(std::string_view code) {
  if (code == "b1") return DType::u8;
  if (code == "f2") return DType::u16;
  if (const std::optional<DType> dtype = dtype_from_code(code)) return *dtype;
  if (code.starts_with('O')) {
    throw InputError(
        "it holds pickled Python objects, which are never loaded; save it with .astype('float32'), "
        "or labels that are words with .astype(str)");
  }
  if (code == "f16" || code == "f12")
    throw InputError("long doubles differ between machines; save it with .astype('float64')");
  throw InputError("its element type {} is not a real number type; save integers or floats",
                   quote(code));
}

struct NpyHeader {
  /// NumPy's kind and size, such as "f4" or "U12".
  std::string_view code;
  RawArray layout;
};

NpyHeader read_header(std::string_view file) {
  if (!is_npy(file) || file.size() < 12 || file[6] < 1 || file[6] > 3) fail_header();
  const std::size_t start = file[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t at = start; at-- > 8;)
    length = (length * 256) + static_cast<std::uint8_t>(file[at]);
  if (length > file.size() - start) fail_header();
  const std::string_view header = file.substr(start, length);

  const std::string_view type = value_of(header, "descr");
  if (type.starts_with('[')) throw InputError("it holds records; save a plain array of numbers");
  if (type.size() < 4) fail_header();
  return {type.substr(2, type.find(type[0], 2) - 2),
          {.shape = parse_shape(value_of(header, "shape")),
           .offset = start + length,
           .big_endian = type[1] == '>',
           .column_major = value_of(header, "fortran_order").starts_with("True")}};
}

}  // namespace

bool is_npy(std::string_view file) { return file.starts_with(magic); }

Array parse_npy(const Bytes& bytes) {
  NpyHeader header = read_header(bytes.view());
  header.layout.dtype = stored_type(header.code);
  if (header.code == "f2") header.layout.narrow = RawArray::Narrow::half;
  return take_array(header.layout, bytes);
}

std::optional<Names> parse_npy_words(const Bytes& bytes) {
  auto [code, layout] = read_header(bytes.view());
  if (!code.starts_with('U') && !code.starts_with('S')) return std::nullopt;
  const double letters = parse_number(code.substr(1)).value_or(0);
  if (std::isnan(letters) || letters < 1 || letters > 1e6) fail_header();
  if (layout.shape.size() == 2 && layout.shape[1] == 1) layout.shape.pop_back();
  if (layout.shape.size() != 1)
    throw InputError("it holds a table of words; save one for each row");
  const std::size_t letter_bytes = code[0] == 'U' ? 4 : 1;
  const std::string mark =
      layout.big_endian ? std::string("\0\0\xFE\xFF", 4) : std::string("\xFF\xFE\0\0", 4);
  layout.shape.push_back(
      static_cast<std::int64_t>(letter_bytes * static_cast<std::size_t>(letters)));
  layout.column_major = false;
  const Array cells = take_array(layout, bytes);
  Names words(cells.rows());
  for (std::size_t row = 0; row < words.size(); ++row) {
    std::string cell(cells.row_bytes(row).view());
    // NumPy pads each word with zeros, and its Unicode is UTF-32.
    cell.resize((cell.find_last_not_of('\0') + letter_bytes) / letter_bytes * letter_bytes);
    words[row] = decode_text(letter_bytes == 4 ? mark + cell : cell);
  }
  return words;
}

std::string to_npy(const Array& array) {
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  std::endian::native == std::endian::big ? '>' : '<', dtype_code(array.dtype()),
                  fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
  header.append(63 - ((10 + header.size()) % 64), ' ').push_back('\n');
  std::string file(magic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file.append(header).append(array.bytes());
}

}  // namespace deepassay
