#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace deepassay {

using Names = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// "a, b and c".
std::string join_words(const Names& words, std::string_view last_separator = " and ");

/// "1 mutant", "2 mutants".
std::string count_of(std::size_t count, std::string_view noun, std::string_view plural = {});

/// A user's text for a message: in quotes, cut if long, without control characters.
std::string quote(std::string_view text);

/// `text` with control characters replaced, so that a terminal shows it and does not obey it.
std::string printable(std::string_view text);

/// The shortest text that reads back as `number`, without a needless ".0".
std::string format_number(double number);
std::string format_bytes(double bytes);
std::string format_duration(double seconds);

/// "unknown <what> 'name'", with the nearest of `known` or else all of them.
std::string unknown_name(std::string_view what, std::string_view name, const Names& known);

}  // namespace deepassay
