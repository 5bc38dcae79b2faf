#pragma once

#include <cstdint>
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
  /// A number becomes NaN and a category none; a row without its label is dropped.
  mark,
};

/// Where a category's one-hot columns go among the features.
enum class OneHotPlace : std::uint8_t { in_place, last, first };

/// Columns by name or index.
struct ColumnChoice {
  Names label;
  /// The features. If empty, all other columns but ids, unless there are `strings`.
  Names columns;
  Names drop;
  Names ids;
  Names categories;
  /// Columns that are kept as they are: texts, or names of files.
  Names strings;
  /// Features that are categories become one id each, not one-hot columns.
  bool categories_as_ids = false;
  /// They are numbered as they first appear, not in sorted order.
  bool by_appearance = false;
  Missing missing = Missing::refuse;
  OneHotPlace one_hot = OneHotPlace::in_place;
};

struct Column {
  enum class Role : std::uint8_t { number, id, category, category_id };
  std::size_t index = 0;
  /// Empty if the table has no header.
  std::string name;
  Role role = Role::number;
  /// A category's values, in the order of their numbers.
  Names levels;
  /// Among the chosen features or labels, in the table's order.
  std::size_t place = 0;

  /// How many numbers it becomes.
  std::size_t width() const { return role == Role::category ? levels.size() : 1; }
};

struct TableSchema {
  std::vector<Column> features;
  std::vector<Column> labels;
  std::vector<Column> strings;
  Missing missing = Missing::refuse;
  /// Columns that would be features, but were left out because they hold ids.
  Names named_as_ids;
  Names warnings;
};

/// Columns of words become categories. Throws InputError, as do the functions below.
TableSchema infer_schema(const Csv& csv, const ColumnChoice& choice);

/// The training table's schema for another table, whose columns may be in another order.
TableSchema adopt_schema(const Csv& csv, const ColumnChoice& choice, const TableSchema& training);

/// The chosen columns, all as numbers.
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

/// All of a table of numbers.
Array read_numbers(const Csv& csv);

bool is_missing(std::string_view cell);

/// Throws InputError for a cell that should be a number or a category.
[[noreturn]] void refuse_cell(const Csv& csv, std::size_t line, std::size_t column,
                              std::string_view cell);

}  // namespace deepassay
