#include "data/sources/table_origin.hpp"

#include "formats/data_file.hpp"

namespace deepassay {

Csv TableOrigin::open() const {
  return naming_errors(path.string(), [&] { return DataFile::open(path).table(options); });
}

Names cells_of(const RawSet& set, const Csv& csv, std::size_t column) {
  const std::vector<std::size_t>& lines = set.table->lines;
  Names kept;
  csv.for_each_row([&](const CsvRow& row) {
    if (row.line == lines[kept.size()]) kept.emplace_back(row.cells[column]);
    return kept.size() < lines.size();
  });
  if (kept.size() < lines.size())
    throw InputError("{}: changed while it was in use; run again", set.table->path.string());
  if (set.picked.empty()) return kept;
  Names cells;
  for (const std::size_t row : set.picked) cells.push_back(kept[row]);
  return cells;
}

}  // namespace deepassay
