#include "formats/table_cells.hpp"

#include <algorithm>
#include <cctype>

#include "core/error.hpp"

namespace deepassay {

std::optional<bool> parse_truth(std::string_view cell) {
  if (cell.size() != 4 && cell.size() != 5) return std::nullopt;
  const std::string word = to_lower(cell);
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

bool is_word(const Csv& csv, std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  return !csv.number(cell) && !csv.is_missing(cell) &&
         (std::ranges::any_of(cell, is_letter) || std::ranges::none_of(cell, is_digit));
}

std::string_view category_key(const Csv& csv, std::string_view cell) {
  if (const std::optional<bool> truth = parse_truth(cell)) return *truth ? "True" : "False";
  // Only zeros after the mark are dropped, since codes such as 007 and 1.10 differ from 7 and 1.1.
  const std::size_t last = cell.find_last_not_of('0');
  const bool is_whole = last != std::string_view::npos && last > 0 && last + 1 < cell.size() &&
                        cell[last] == csv.decimal_mark() && csv.number(cell);
  return is_whole ? cell.substr(0, last) : cell;
}

void refuse_cell(const Csv& csv, std::size_t line, std::size_t column, std::string_view cell) {
  const std::string place =
      fmt::format("{} {}, {}", csv.line_word(), line, csv.describe_column(column));
  if (csv.is_missing(cell)) {
    throw InputError(
        "{}: the value is missing or NaN ({}); fill it in, or set 'missing: drop' or "
        "'missing: mean'{}",
        place, quote(cell), cell == "NA" ? ". If it is a category, set 'missing_values: []'" : "");
  }
  throw InputError(
      "{}: {} is not a plain finite number; correct it, or list the column under 'categories' or "
      "'drop'",
      place, quote(cell));
}

}  // namespace deepassay
