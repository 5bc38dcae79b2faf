#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/array.hpp"
#include "data/sample_space.hpp"

namespace deepassay::metamorphic {

/// Some of the data as they are before the program touches them: a file's rows, or a set.
struct Table {
  std::string name;
  bool is_test = false;
  /// Of the first input. Empty if it does not consist of numbers.
  Array x;
  /// In any form, with one row a sample.
  Array y;
  /// Its position among the tables, and that of its first row in its file.
  std::size_t index = 0;
  std::size_t first_row = 0;

  std::size_t sample_size() const { return element_count(x.row_shape()); }
};

/// What a trial does to each table.
using Change = std::function<void(Table&)>;

/// Gives at least half of these rows another of the table's labels, if it has another. Where that
/// is possible, the labels still first appear in the same order, by which a script may number them.
void alter_labels(Table& table, std::size_t first, std::size_t end);
bool has_several_labels(const Table& table);

/// The rows in which a label appears for the first time.
std::vector<std::size_t> first_appearances(const Table& table);

void reorder_rows(Table& table, std::span<const std::size_t> order);

/// Element i of each sample becomes its element `order[i]`.
void reorder_elements(Table& table, std::span<const std::size_t> order);

/// Rewrites each sample, which is given with its row, as values of this type.
void rewrite_samples(Table& table, DType dtype,
                     const std::function<void(std::span<double>, std::size_t)>& rewrite);

/// `whole`, with `part` in place of its rows from `first` on, and in the type of `part`.
Array spliced(const Array& whole, const Array& part, std::size_t first);

std::vector<double> doubles_of(const Array& array);

/// Where a picture keeps the value of a channel at a row and a column.
std::size_t element_at(const Picture& picture, std::size_t row, std::size_t column,
                       std::size_t channel);

}  // namespace deepassay::metamorphic
