#pragma once

#include "app/study/result.hpp"

namespace deepassay::study {

/// A table or a comparison in words and digits, for the terminal, the page and the files alike.
struct PrintedTable {
  std::string name;
  std::string title;
  /// Says how to read it.
  std::string caption;
  report::Table table;
};

/// Returns the tables, and then the comparisons.
std::vector<PrintedTable> printed_tables(const StudyResult& result);

}  // namespace deepassay::study
