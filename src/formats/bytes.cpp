#include "formats/bytes.hpp"

#include <fast_float/fast_float.h>
#include <unicode/ucnv.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/error.hpp"
#include "core/mapping.hpp"
#include "core/text.hpp"

namespace deepassay {
namespace {

constexpr int gzip_only = 16 + MAX_WBITS;

/// Appends `bytes` to `text` as UTF-8. Stops and returns false at a malformed sequence.
bool convert(const char* encoding, std::string_view bytes, std::string& text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer from(ucnv_open(encoding, &status));
  const icu::LocalUConverterPointer to(ucnv_open("UTF-8", &status));
  // By default ICU would put a replacement character in the place of a malformed sequence.
  ucnv_setToUCallBack(from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  // ICU counts in 32 bits, so a file goes through in pieces.
  std::array<char, 1U << 14U> piece{};
  std::array<UChar, 1U << 10U> pivot{};
  UChar* pivot_read = pivot.data();
  UChar* pivot_written = pivot.data();
  while (status <= U_ZERO_ERROR && !bytes.empty()) {
    const std::string_view part = bytes.substr(0, piece.size() / 4);
    const char* read = part.data();
    char* written = piece.data();
    ucnv_convertEx(to.getAlias(), from.getAlias(), &written, piece.data() + piece.size(), &read,
                   part.data() + part.size(), pivot.data(), &pivot_read, &pivot_written,
                   pivot.data() + pivot.size(), 0, static_cast<UBool>(part.size() == bytes.size()),
                   &status);
    text.append(piece.data(), written);
    bytes.remove_prefix(read - part.data());
  }
  return status <= U_ZERO_ERROR;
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

const char* marked_encoding(std::string_view file) {
  UErrorCode status = U_ZERO_ERROR;
  const std::string_view start = file.substr(0, 8);
  return ucnv_detectUnicodeSignature(start.data(), static_cast<std::int32_t>(start.size()), nullptr,
                                     &status);
}

std::string decode_text(std::string_view bytes) {
  const char* marked = marked_encoding(bytes);
  const char* encoding = marked != nullptr ? marked : "UTF-8";
  std::string text;
  text.reserve(bytes.size());
  const bool is_valid = convert(encoding, bytes, text);
  if (!is_valid && std::string_view(encoding) != "UTF-8")
    throw InputError("its {} text is damaged; save the file with the encoding UTF-8", encoding);
  // No text holds a zero, but UTF-16 without a mark does, and can otherwise pass for UTF-8.
  const std::string_view readable = std::string_view(text).substr(0, text.find('\0'));
  if (!is_valid || readable.size() < text.size()) {
    throw InputError("line {} is not UTF-8 text; save the file with the encoding UTF-8",
                     std::ranges::count(readable, '\n') + 1);
  }
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  return text;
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
