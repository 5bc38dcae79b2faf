#pragma once

#include <string>
#include <string_view>

#include "core/array.hpp"

namespace deepassay {

bool is_npy(std::string_view file);

/// Reads versions 1 to 3 of NumPy's format. Throws InputError for pickled objects or a damaged
/// file.
Array parse_npy(const Bytes& bytes);

std::string to_npy(const Array& array);

}  // namespace deepassay
