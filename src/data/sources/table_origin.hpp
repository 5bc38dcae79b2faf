#pragma once

#include "core/files.hpp"
#include "formats/csv.hpp"

namespace deepassay {

/// Where a set's rows came from, so that columns which the model does not read can be found again.
struct TableOrigin {
  /// The table's file, or those of its parts.
  std::vector<Path> paths;
  CsvOptions options;
  /// The line numbers of the rows that were kept, in order.
  std::vector<std::size_t> lines;
  /// The model reads these columns as ids or categories, even if they hold numbers.
  std::vector<std::size_t> category_columns;
  /// See Csv::line_word().
  std::string line_word = "line";

  /// Reads the table again, and throws InputError if it is no longer readable.
  Csv open() const;
  /// Visits the rows of `csv`, the opened table, that were kept. Throws InputError if it lacks one.
  void for_each_kept_row(const Csv& csv,
                         const std::function<void(std::span<const std::string_view>)>& visit) const;
};

}  // namespace deepassay
