#pragma once

#include <string>

#include "formats/csv.hpp"

// These functions find id columns, which only tell rows apart and should not be learned from.
namespace deepassay {

/// Matches names such as "id", "user_id" and "customerID".
bool is_named_as_id(const std::string& name);

/// Whether the column is named as an id, or has a name like "index" or "userid" and numbers rows.
bool holds_ids(const Csv& csv, std::size_t column);

/// Returns the warning that these columns were left out.
std::string ids_left_out(Names columns);

}  // namespace deepassay
