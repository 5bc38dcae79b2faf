#pragma once

#include <string>
#include <string_view>

#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// Throws InputError for invalid JSON, or beyond 100 MB, 100 levels or 20,000 keys in one object.
/// Python's NaN and Infinity become the strings of json_number.
Json parse_json(std::string_view text);

/// Parses a document whose key order does not matter. Its objects may have any number of keys.
nlohmann::json parse_unordered_json(std::string_view text);

/// Throws InputError if the text is nested deeper than 100 levels, or has more than `max_names`
/// different keys, for a parser that has no limits.
void require_small_json(std::string_view text, std::size_t max_names);

/// Writes an object for people to read and edit: a line for each of its fields, and for each object
/// or field within one.
std::string to_lines(const Json& object);

/// Returns the value as a setting, whose accessors check it and name `place`.
Setting to_setting(const Json& value, const std::string& place);

/// Calls `read`, and turns the errors of a document that lacks what it expects into InputError.
template <class Read>
decltype(auto) expecting(std::string_view form, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError("it is not {} ({})", form, printable(cause.substr(cause.find(']') + 2, 200)));
  }
}

}  // namespace deepassay
