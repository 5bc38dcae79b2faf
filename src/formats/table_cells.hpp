#pragma once

#include <optional>
#include <string_view>

#include "formats/csv.hpp"

// These functions tell what one cell of a table holds.
namespace deepassay {

/// Reads True and False, in any capitals.
std::optional<bool> parse_truth(std::string_view cell);

/// Words have letters, which "12%" and "2024-01-05" lack.
bool is_word(const Csv& csv, std::string_view cell);

/// Returns one spelling for all cells that mean one category, such as 1 and 1.0, or True and TRUE.
std::string_view category_key(const Csv& csv, std::string_view cell);

/// Throws InputError for a cell that should be a number or a category.
[[noreturn]] void refuse_cell(const Csv& csv, std::size_t line, std::size_t column,
                              std::string_view cell);

}  // namespace deepassay
