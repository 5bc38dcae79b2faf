#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/array.hpp"
#include "core/text.hpp"

namespace deepassay {

bool is_npy(std::string_view file);

/// Reads versions 1 to 3 of NumPy's format. Throws InputError for pickled objects or a damaged
/// file.
Array parse_npy(const Bytes& bytes);

/// Returns the word of each row of an array of strings, or nothing for an array of another type.
std::optional<Names> parse_npy_words(const Bytes& bytes);

std::string to_npy(const Array& array);

}  // namespace deepassay
