#pragma once

#include "app/study/result.hpp"
#include "report/plot.hpp"

namespace deepassay::study {

/// Draws a table with a panel for each measure, and a colour for each of its columns. Returns
/// nothing if the table wants no figure, has no numbers, or has too many to read.
std::optional<report::Figure> table_figure(const SummaryTable& table);

}  // namespace deepassay::study
