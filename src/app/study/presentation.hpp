// A study's tables are shown as formatted text and as figures.
#pragma once

#include "app/study/result.hpp"
#include "report/plot.hpp"

namespace deepassay::study {

/// The terminal, the page and the files share this formatted form of a table or a comparison.
struct PrintedTable {
  std::string name;
  std::string title;
  /// The caption says how to read the table.
  std::string caption;
  report::Table table;
};

/// Returns the tables, and then the comparisons.
std::vector<PrintedTable> printed_tables(const StudyResult& result);

/// Draws a table with a panel for each measure, and a colour for each of its columns. Returns
/// nothing if the table wants no figure, has no numbers, or has too many to read.
std::optional<report::Figure> table_figure(const SummaryTable& table);

}  // namespace deepassay::study
