#pragma once

#include <string>

#include "formats/csv.hpp"

// Columns that only tell rows apart, and that a model should not learn from.
namespace deepassay {

/// As "id", "user_id" and "customerID" are.
bool is_named_as_id(const std::string& name);

/// Whether the column is named so, or has a name such as "index" or "userid" and numbers the rows.
bool holds_ids(const Csv& csv, std::size_t column);

/// The warning that these columns were left out.
std::string ids_left_out(Names columns);

}  // namespace deepassay
