#include "formats/bytes.hpp"

#include <fast_float/fast_float.h>
#include <zlib.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <memory>

#include "core/error.hpp"
#include "core/mapping.hpp"
#include "core/text.hpp"

namespace deepassay {
namespace {

constexpr int gzip_only = 16 + MAX_WBITS;

std::string from_utf16(std::string_view bytes) {
  const std::size_t high = bytes[0] == '\xFE' ? 0 : 1;
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    units += static_cast<char16_t>((static_cast<unsigned char>(bytes[i + high]) * 256U) +
                                   static_cast<unsigned char>(bytes[i + 1 - high]));
  }
  return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
}

void require_utf8(std::string_view text) {
  using Utf8 = boost::locale::utf::utf_traits<char>;
  for (const auto* next = text.begin(); next != text.end();) {
    const auto point = Utf8::decode(next, text.end());
    if (point != 0 && boost::locale::utf::is_valid_codepoint(point)) continue;
    throw InputError("line {} is not UTF-8 text; save the file with the encoding UTF-8",
                     std::count(text.begin(), next - 1, '\n') + 1);
  }
}

}  // namespace

std::string gunzip(std::string_view packed) {
  constexpr unsigned piece = 1U << 16U;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<unsigned>(std::min(packed.size(), max_data_bytes))};
  if (inflateInit2(&stream, gzip_only) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> release(&stream, inflateEnd);
  std::string content;
  std::string buffer(piece, '\0');
  int status = Z_OK;
  while (status == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = piece;
    status = inflate(&stream, Z_NO_FLUSH);
    content.append(buffer, 0, piece - stream.avail_out);
    if (content.size() > max_data_bytes) {
      throw InputError("it unpacks to more than the limit of {}", format_bytes(max_data_bytes));
    }
    // Gzip files may be joined end to end.
    if (status == Z_STREAM_END && stream.avail_in > 0) status = inflateReset(&stream);
  }
  if (status == Z_STREAM_END) return content;
  throw InputError("the gzip data is {}; copy or download the file again",
                   status == Z_BUF_ERROR ? "truncated" : "damaged");
}

std::string gzip(std::string_view content) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(content.data()),
                  .avail_in = static_cast<unsigned>(content.size())};
  if (content.size() > max_data_bytes ||
      deflateInit2(&stream, Z_NO_COMPRESSION, Z_DEFLATED, gzip_only, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> release(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, content.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<unsigned>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw std::bad_alloc();
  packed.resize(stream.total_out);
  return packed;
}

bool is_gzip(std::string_view file) { return file.starts_with("\x1F\x8B"); }

Bytes read_unpacked(const Path& path) {
  Bytes content = map_file(path);
  if (is_gzip(content.view()))
    content = naming_errors(path.string(), [&] { return gunzip(content.view()); });
  if (content.size() == 0) throw InputError("{}: the file is empty", path.string());
  return content;
}

bool is_pickle(std::string_view file) {
  return file.size() > 2 && file[0] == '\x80' && file[1] >= 2 && file[1] <= 5;
}

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    try {
      bytes = from_utf16(bytes);
    } catch (const boost::locale::conv::conversion_error&) {
      throw InputError("its UTF-16 text is damaged; save the file with the encoding UTF-8");
    }
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  require_utf8(bytes);
  return bytes;
}

std::optional<double> parse_number(std::string_view text, char decimal_mark) {
  constexpr std::string_view typeset_minus = "\u2212";
  const bool negated = text.starts_with(typeset_minus);
  if (negated) text.remove_prefix(typeset_minus.size());
  const fast_float::parse_options options(
      fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus,
      decimal_mark);
  double number = 0;
  const auto [stop, error] =
      fast_float::from_chars_advanced(text.begin(), text.end(), number, options);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return negated ? -number : number;
}

}  // namespace deepassay
