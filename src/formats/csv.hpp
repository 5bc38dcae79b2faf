#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/text.hpp"

namespace deepassay {

/// An option that is not set is inferred from the file. An ambiguous file is then refused.
struct CsvOptions {
  std::optional<char> delimiter;
  std::optional<char> decimal_mark;
  std::optional<bool> header;
  /// These cells and blank ones are missing. By default, those are that is_missing() knows.
  std::optional<Names> missing_values;
};

/// The delimiter of a table or a list of numbers in UTF-8: a tab, a semicolon, a bar, a comma or a
/// space. It is the comma if none splits the text.
///
/// A row such as "run 5,3" fits both a comma and a space. In a table it is a text and a label, but
/// in a list of numbers it is a name and a number with a decimal comma.
char find_delimiter(std::string_view text, bool is_list_of_numbers);

/// Whether a cell is blank, or one of the usual marks for no value, such as NaN, NA or #N/A.
bool is_missing(std::string_view cell);

struct CsvRow {
  std::size_t line;
  std::span<const std::string_view> cells;
};

/// Reads the table in a delimited text file, without the titles above it and the blanks around it.
/// Throws InputError if the text is malformed or ambiguous.
class Csv {
 public:
  Csv(std::string_view file, const CsvOptions& options);
  /// Takes the rows of a table that was converted to plain CSV without a header, so nothing about
  /// its form is guessed. A row's `line` is then its number, from 1.
  static Csv of_rows(Names names, std::string rows, const CsvOptions& options);

  std::size_t width() const { return width_; }
  char delimiter() const { return delimiter_; }
  char decimal_mark() const { return decimal_mark_; }
  /// Returns the number of blank columns to the left of the table.
  std::size_t margin() const { return margin_; }
  /// Returns the whole file as UTF-8.
  std::string_view text() const { return text_; }
  /// Returns the column names, or an empty list if there is no header.
  const Names& names() const { return names_; }
  /// Finds a column by name, ignoring letter case if that is unambiguous.
  std::optional<std::size_t> named_column(std::string_view name) const;
  /// Returns the column with this name, or else with this index from 0; -1 is the last.
  std::size_t find_column(std::string_view name) const;
  /// Names a column for a message, as in "column 'age'" or "column 3".
  std::string describe_column(std::size_t column) const;
  /// Returns "line", or "row" for a table that was converted.
  std::string_view line_word() const { return is_converted_ ? "row" : "line"; }

  /// Every row has width() cells. Stops early if `visit` returns false.
  void for_each_row(const std::function<bool(const CsvRow&)>& visit) const;
  /// Thousands may be grouped, since the decimal mark is known.
  std::optional<double> number(std::string_view cell) const;
  bool is_missing(std::string_view cell) const;
  /// Whether the options list this number as a missing value.
  bool is_marked_missing(double number) const;
  /// Whether NA is a value in a column with these other words. It is among codes like itself, such
  /// as EU and SA, unless the options say what is missing.
  bool is_na_a_code(const Names& other_words) const;

 private:
  Csv() = default;

  void index_names();
  void locate_table(std::optional<bool> header);

  std::string text_;
  char delimiter_ = ',';
  char decimal_mark_ = '.';
  std::size_t margin_ = 0;
  std::size_t width_ = 0;
  /// The number of title and header records before the data.
  std::size_t skipped_records_ = 0;
  Names names_;
  /// Maps each name in lower case to its columns.
  std::unordered_map<std::string, std::vector<std::size_t>> columns_by_name_;
  std::optional<Names> missing_values_;
  bool is_converted_ = false;
};

}  // namespace deepassay
