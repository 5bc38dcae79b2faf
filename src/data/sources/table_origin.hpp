#pragma once

#include "core/files.hpp"
#include "data/sources/raw_set.hpp"
#include "formats/csv.hpp"

namespace deepassay {

/// Where a set's rows came from, so that columns which the model does not read can be found again.
struct TableOrigin {
  Path path;
  CsvOptions options;
  /// The line numbers of the rows that were kept, in order.
  std::vector<std::size_t> lines;

  /// Reads the table again, and throws InputError if it is no longer readable.
  Csv open() const;
};

/// Returns the cells of one column of `csv`, the set's own table, for each row of the set.
Names cells_of(const RawSet& set, const Csv& csv, std::size_t column);

}  // namespace deepassay
