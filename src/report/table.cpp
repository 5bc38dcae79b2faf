#include "report/table.hpp"

#include <algorithm>

namespace deepassay::report {
namespace {

std::size_t characters(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; }));
}

}  // namespace

std::string text_table(const std::vector<Names>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Names& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters(row[i]));
  }
  std::string table;
  for (const Names& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - characters(row[i]), ' ');
      table +=
          "  " + (alignment[i] == '>' ? padding + printable(row[i]) : printable(row[i]) + padding);
    }
    table.erase(table.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

}  // namespace deepassay::report
