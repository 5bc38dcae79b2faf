#pragma once

#include <string_view>

namespace deepassay::generation {

/// Levenshtein's distance in bytes, by the bit vectors of Myers (1999).
std::size_t edit_distance(std::string_view left, std::string_view right);

}  // namespace deepassay::generation
