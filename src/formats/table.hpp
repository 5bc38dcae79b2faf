#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "formats/csv.hpp"

// Turns the cells of a table into a model's inputs and targets.
namespace deepassay {

/// What becomes of a row with a blank, NaN or #N/A cell.
enum class Missing : std::uint8_t {
  refuse,
  drop,
  /// A number becomes NaN, a category becomes no level, and a row without its label is dropped.
  mark,
};

/// Where a category's one-hot columns go among the features.
enum class OneHotPlace : std::uint8_t { in_place, last, first };

/// What a feature that is a category becomes.
enum class Encoding : std::uint8_t {
  one_hot,
  /// The first value has no column, as with pandas.get_dummies(drop_first=True).
  drop_first,
  /// A category of two values is 0 or 1, and the others are one-hot.
  ids_if_binary,
  ids,
};

/// Columns are chosen by name or by index.
struct ColumnChoice {
  Names label;
  /// The feature columns. Empty means all other columns except ids and dates, unless there are
  /// `strings`.
  Names columns;
  Names drop;
  Names ids;
  Names categories;
  /// Columns that are kept as they are: texts, or names of files.
  Names strings;
  Encoding encoding = Encoding::one_hot;
  /// Categories are numbered in order of first appearance, not in sorted order.
  bool by_appearance = false;
  /// Gives all values of some categories, in their order.
  std::map<std::string, Names> orders;
  Missing missing = Missing::refuse;
  OneHotPlace one_hot = OneHotPlace::in_place;
};

struct Column {
  enum class Role : std::uint8_t { number, id, category, category_id };
  std::size_t index = 0;
  /// The name is empty if the table has no header.
  std::string name;
  Role role = Role::number;
  /// A category's values, in the order of their numbers.
  Names levels;
  /// The column's position among the chosen features or labels, in the table's order.
  std::size_t place = 0;
  /// How many of the first levels have no one-hot column.
  std::size_t dropped_levels = 0;

  /// Returns how many numbers the column is encoded as.
  std::size_t width() const { return role == Role::category ? levels.size() - dropped_levels : 1; }
};

struct TableSchema {
  std::vector<Column> features;
  std::vector<Column> labels;
  std::vector<Column> strings;
  Missing missing = Missing::refuse;
  /// Columns that would be features, but were left out because they hold ids.
  Names named_as_ids;
  /// How many other columns were left out because they hold dates.
  std::size_t date_columns = 0;
  Names warnings;
};

/// Columns of words become categories, and True and False become 1 and 0. This and the functions
/// below throw InputError for a missing column or a cell that does not fit its column.
TableSchema infer_schema(const Csv& csv, const ColumnChoice& choice);

/// Returns the training table's schema for another table, whose columns may be in another order.
TableSchema adopt_schema(const Csv& csv, const ColumnChoice& choice, const TableSchema& training);

/// Returns a schema that treats all the chosen columns as numbers.
TableSchema choose_columns(const Csv& csv, const ColumnChoice& choice);

struct EncodedTable {
  /// A category that the schema lacks is all zeros, or the id after the last.
  Array features;
  /// Words are indices into their column's levels.
  Array labels;
  /// The cells of each of the schema's `strings`.
  std::vector<Names> strings;
  /// For each column of `features`: whether it is an id or part of a category.
  std::vector<bool> categorical;
  /// The line of the file that each row starts on.
  std::vector<std::size_t> lines;
  Names warnings;
};

EncodedTable read_table(const Csv& csv, const TableSchema& schema);

/// Reads a whole table of numbers.
Array read_numbers(const Csv& csv);

/// Returns the cells of a table whose one column holds words, and otherwise nothing.
std::optional<Names> read_word_column(const Csv& csv);

}  // namespace deepassay
