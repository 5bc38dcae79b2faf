#include "data/sources/table_origin.hpp"

#include "core/interrupt.hpp"
#include "formats/typed_table.hpp"

namespace deepassay {

Csv TableOrigin::open() const {
  std::vector<DataFile> parts;
  parts.reserve(paths.size());
  for (const Path& path : paths) parts.push_back(DataFile::open(path));
  return naming_errors(paths[0].string(), [&] {
    return parts.size() == 1 ? parts[0].table(options) : TypedTable(parts).cells(options);
  });
}

void TableOrigin::for_each_kept_row(
    const Csv& csv, const std::function<void(std::span<const std::string_view>)>& visit) const {
  std::size_t visited = 0;
  csv.for_each_row([&](const CsvRow& row) {
    if (row.line != lines[visited]) return true;
    throw_if_interrupted();
    visit(row.cells);
    return ++visited < lines.size();
  });
  if (visited < lines.size())
    throw InputError("{}: changed while it was in use; run again", paths[0].string());
}

}  // namespace deepassay
