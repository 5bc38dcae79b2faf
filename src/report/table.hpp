#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace deepassay::report {

/// Rows in aligned columns, indented. `alignment` has '<' or '>' for each column.
std::string text_table(const std::vector<Names>& rows, std::string_view alignment);

}  // namespace deepassay::report
