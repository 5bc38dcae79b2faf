#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/files.hpp"

namespace deepassay {

/// The most that a data file, or an array in it, may hold once unpacked.
inline constexpr std::size_t max_data_bytes = std::size_t{4'000'000'000};

/// The file's content, unpacked if it is gzipped. Throws InputError.
std::string read_unpacked(const Path& path);

/// Text as UTF-8 without a byte order mark, from UTF-8 or marked UTF-16. Throws InputError.
std::string decode_text(std::string bytes);

/// The number that all of `text` spells, which may be NaN or infinite.
std::optional<double> parse_number(std::string_view text, char decimal_mark = '.');

}  // namespace deepassay
