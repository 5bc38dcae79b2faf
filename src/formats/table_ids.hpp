#pragma once

#include <string>
#include <vector>

#include "formats/csv.hpp"

// These functions find id columns, which only tell rows apart and should not be learned from.
namespace deepassay {

/// Matches names such as "id", "user_id" and "customerID".
bool is_named_as_id(const std::string& name);

/// Tells for each column whether it is named as an id, or has a name like "index" or "userid" and
/// numbers the rows.
std::vector<bool> find_id_columns(const Csv& csv);

/// Returns the warning that these columns were left out.
std::string ids_left_out(Names columns);

}  // namespace deepassay
