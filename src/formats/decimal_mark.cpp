#include "formats/decimal_mark.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "formats/bytes.hpp"
#include "formats/grouped_numbers.hpp"

namespace deepassay {
namespace {

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// Whether the mark in a number such as 1.234 could be grouping thousands instead.
bool may_group_thousands(std::string_view cell, std::size_t mark) {
  const std::size_t first_digit = cell.find_first_not_of("+-");
  return cell.size() - mark == 4 && mark > first_digit && mark - first_digit <= 3 &&
         cell[first_digit] != '0';
}

/// Returns the decimal mark that a cell such as 1,234.5 or 1.234.567 implies. Four groups between
/// points are more likely an address on a network.
std::optional<char> mark_beside_groups(std::string_view cell) {
  const bool with_point = parse_grouped_number(cell, '.').has_value();
  if (with_point == parse_grouped_number(cell, ',').has_value() ||
      std::ranges::count(cell, '.') == 3)
    return std::nullopt;
  return with_point ? '.' : ',';
}

/// What the cells of one column say about the two marks.
class ColumnMarks {
 public:
  void add(std::string_view cell, std::size_t line) {
    const std::size_t at = cell.find_first_of(".,");
    if (at == std::string_view::npos) return;
    if (!parse_number(cell, cell[at])) {
      const std::optional<char> implied = mark_beside_groups(cell);
      (implied ? of(*implied).is_proven : has_text_) = true;
    } else if (!may_group_thousands(cell, at)) {
      of(cell[at]).is_proven = true;
    } else if (std::string& doubt = of(cell[at]).doubt; doubt.empty()) {
      doubt = fmt::format("line {}: {}", line, quote(cell));
    }
  }

  bool proves(char mark) const { return (mark == '.' ? point_ : comma_).is_proven; }
  /// Names the first cell in which this mark may be either kind, if there is one.
  const std::string& doubt(char mark) const { return (mark == '.' ? point_ : comma_).doubt; }
  /// A column of versions or of lists, such as 1,2 and 1,2,3, only seems to prove a mark.
  bool has_text() const { return has_text_; }

 private:
  struct Mark {
    bool is_proven = false;
    std::string doubt;
  };
  Mark& of(char mark) { return mark == '.' ? point_ : comma_; }

  Mark point_;
  Mark comma_;
  bool has_text_ = false;
};

void refuse_doubt(const std::string& doubt) {
  if (doubt.empty()) return;
  throw InputError(
      "{} may be a decimal or have its thousands grouped; give the decimal mark with "
      "decimal: \",\" or decimal: \".\"",
      doubt);
}

}  // namespace

char find_decimal_mark(const Csv& table) {
  if (table.delimiter() == ',' && table.text().find('"') == std::string_view::npos) return '.';
  std::vector<ColumnMarks> columns(table.width());
  // Only the locales that separate with semicolons group with points.
  const char usual = table.delimiter() == ';' ? ',' : '.';
  const auto numbers_prove_usual = [&] {
    return std::ranges::any_of(
        columns, [&](const ColumnMarks& one) { return one.proves(usual) && !one.has_text(); });
  };
  std::size_t rows = 0;
  table.for_each_row([&](const CsvRow& row) {
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].add(row.cells[i], row.line);
    // Most files are settled early, and need not be read twice.
    return ++rows != 1000 || !numbers_prove_usual();
  });
  const auto votes = [&](char mark) {
    return std::ranges::count_if(columns, [&](const ColumnMarks& one) { return one.proves(mark); });
  };
  const bool is_open = votes('.') + votes(',') == 0;
  const char proven = votes(other_mark(usual)) > votes(usual) ? other_mark(usual) : usual;
  const char mark = is_open ? '.' : proven;
  // A misread cell is off by a factor of 1,000, so a column trusts another only in a usual file.
  const bool is_usual_file = mark == usual && numbers_prove_usual();
  for (const ColumnMarks& column : columns) {
    if (!is_usual_file && !column.proves(mark)) refuse_doubt(column.doubt(other_mark(mark)));
    if (is_open && mark != usual) refuse_doubt(column.doubt(mark));
  }
  return mark;
}

}  // namespace deepassay
