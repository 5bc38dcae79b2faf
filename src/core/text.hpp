#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace deepassay {

using Names = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// Joins words as in "a, b and c".
std::string join_words(const Names& words, std::string_view last_separator = " and ");

/// Formats a count with its noun, as in "1 mutant" or "2 mutants".
std::string count_of(std::size_t count, std::string_view noun, std::string_view plural = {});

/// Quotes a user's text for a message, cut short if it is long and without control characters.
std::string quote(std::string_view text);

/// Replaces control characters, so that a terminal displays the text and does not interpret it.
std::string printable(std::string_view text);

/// Returns the shortest text that reads back as `number`, without a needless ".0".
std::string format_number(double number);
std::string format_bytes(double bytes);
std::string format_duration(double seconds);

/// Returns "unknown <what> 'name'", followed by the nearest of `known` or else all of them.
std::string unknown_name(std::string_view what, std::string_view name, const Names& known);

}  // namespace deepassay
