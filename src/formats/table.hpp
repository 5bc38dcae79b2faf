#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "formats/csv.hpp"

// Turns the cells of a table into a model's inputs and targets.
namespace deepassay {

/// Columns by name or index.
struct ColumnChoice {
  Names label;
  /// The features; all other columns if empty.
  Names columns;
  Names drop;
  Names ids;
  Names categories;
};

struct Column {
  enum class Role : std::uint8_t { number, id, category };
  std::size_t index = 0;
  /// Empty if the table has no header.
  std::string name;
  Role role = Role::number;
  /// A category's values, sorted.
  Names levels;
};

struct TableSchema {
  std::vector<Column> features;
  std::vector<Column> labels;
  /// Features that were taken for ids because of their names.
  Names named_as_ids;
  Names warnings;
};

/// Columns of words become categories. Throws InputError, as do the functions below.
TableSchema infer_schema(const Csv& csv, const ColumnChoice& choice);

/// The training table's schema for another table, whose columns may be in another order.
TableSchema adopt_schema(const Csv& csv, const ColumnChoice& choice, const TableSchema& training);

struct Table {
  /// Categories are one-hot.
  Array features;
  /// Words are indices into their column's levels.
  Array labels;
  /// For each column of `features`: whether it is an id or part of a category.
  std::vector<bool> categorical;
  Names warnings;
};

Table read_table(const Csv& csv, const TableSchema& schema);

/// All of a table of numbers.
Array read_numbers(const Csv& csv);

}  // namespace deepassay
