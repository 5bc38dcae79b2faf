#pragma once

#include <optional>
#include <string>

#include "formats/metric_file.hpp"

namespace deepassay {

/// Parses a row, a column, a printed list or a table's column. Throws InputError on a bad value.
MetricFile parse_metric_table(std::string text, const std::optional<std::string>& column);

}  // namespace deepassay
