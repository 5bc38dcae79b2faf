#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/bytes.hpp"
#include "core/files.hpp"

namespace deepassay {

/// This limit stops a small compressed file from exhausting the memory. Mapped files have no limit.
inline constexpr std::size_t max_data_bytes = std::size_t{4'000'000'000};

/// Throws InputError if the data is damaged or unpacks to more than `max_data_bytes`.
std::string gunzip(std::string_view packed);

/// Wraps the content in gzip format without compressing it, for a copy that is read once.
std::string gzip(std::string_view content);
bool is_gzip(std::string_view file);

/// Returns the file's content, unpacked if gzipped. Throws InputError if unreadable or damaged.
Bytes read_unpacked(const Path& path);

/// Whether a header's size is possible: deflate shrinks by a factor of at most 1032.
inline bool can_unpack_to(std::size_t packed, std::size_t unpacked) {
  return unpacked / 1100 <= packed;
}

/// Recognises pickles of protocol 2 or later, which joblib, NumPy and PyTorch write.
bool is_pickle(std::string_view file);

/// Returns the Unicode encoding that the file's byte order mark names, or null if it has none.
const char* marked_encoding(std::string_view file);

/// Decodes to UTF-8 without a byte order mark. Throws InputError if unmarked text is not UTF-8.
std::string decode_text(std::string_view bytes);

/// Returns the number that all of `text` spells, which may be NaN or infinite.
std::optional<double> parse_number(std::string_view text, char decimal_mark = '.');

}  // namespace deepassay
