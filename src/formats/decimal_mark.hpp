#pragma once

#include "formats/csv.hpp"

namespace deepassay {

/// Finds from a table's cells whether its decimal mark is the point or the comma. Throws InputError
/// if that leaves open whether a cell such as 1,234 is a decimal or has its thousands grouped.
char find_decimal_mark(const Csv& table);

}  // namespace deepassay
