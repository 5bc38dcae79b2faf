#include "data/sources/table_origin.hpp"

#include "core/interrupt.hpp"
#include "formats/data_file.hpp"

namespace deepassay {

Csv TableOrigin::open() const {
  return naming_errors(path.string(), [&] { return DataFile::open(path).table(options); });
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
    throw InputError("{}: changed while it was in use; run again", path.string());
}

}  // namespace deepassay
