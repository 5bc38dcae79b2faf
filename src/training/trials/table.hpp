#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/array.hpp"

namespace deepassay {

/// Some of the data before the program touches them: rows of one of a script's files, or a set.
struct DataTable {
  std::string name;
  bool is_test = false;
  /// This holds the first input, and is empty unless that input is numeric.
  Array x;
  /// The labels in any form, with one row for each sample.
  Array y;
  /// The table's index among the tables, and the index of its first row in its file.
  std::size_t index = 0;
  std::size_t first_row = 0;

  std::size_t sample_size() const { return element_count(x.row_shape()); }
};

/// Gives at least half of these rows another of the table's labels, if it has another. Where that
/// is possible, the labels still first appear in the same order, as a script may number them by it.
void alter_labels(DataTable& table, std::size_t first, std::size_t end);
bool has_several_labels(const DataTable& table);

/// The rows in which a label appears for the first time.
std::vector<std::size_t> first_appearances(const DataTable& table);

/// Element i of each sample becomes its element `order[i]`.
void reorder_elements(DataTable& table, std::span<const std::size_t> order);

/// Rewrites each sample, which is given with its row, as values of this type.
void rewrite_samples(DataTable& table, DType dtype,
                     const std::function<void(std::span<double>, std::size_t)>& rewrite);

/// Returns `whole` with `part` in place of its rows from `first` on, and in the type of `part`.
Array spliced(const Array& whole, const Array& part, std::size_t first);

std::vector<double> doubles_of(const Array& array);

}  // namespace deepassay
