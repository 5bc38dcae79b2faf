#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>

namespace deepassay {

using Json = nlohmann::ordered_json;

/// JSON has no non-finite numbers; they become "nan", "inf" and "-inf", and a missing one null.
Json json_number(std::optional<double> number);
Json json_numbers(std::span<const double> numbers);

/// Inverts json_number, and reads null as NaN.
double number_from(const Json& value);

/// Never throws: bytes that are not UTF-8, as a file name may hold, are replaced.
std::string to_text(const Json& value, int indent = -1);

}  // namespace deepassay

// The template is compiled once, in json.cpp, instead of in every file that uses it.
extern template class nlohmann::basic_json<nlohmann::ordered_map>;
