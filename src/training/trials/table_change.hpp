#pragma once

#include <cstdint>

#include "training/trials/table.hpp"

namespace deepassay {

/// The rows of one table from `first` up to before `end`.
struct RowRange {
  std::size_t table = 0;
  std::size_t first = 0;
  std::size_t end = 0;
};

/// What a trial does to each table. It is plain data, so that a Slurm task can read it from a file.
struct TableChange {
  enum class Kind : std::uint8_t {
    none,
    alter_labels,      ///< Alters the labels of the rows in `ranges`.
    reorder_elements,  ///< Element i of each sample becomes its element `order[i]`.
    permute_features,
    shuffle_training_rows,
    shift,             ///< Adds `offset` to every input.
    standardize_test,  ///< Gives each test sample a mean of 0 and a deviation of 1.
    scale_test,        ///< Multiplies the test samples by `factors`, in turn.
    /// Divides each test value by 3 and rounds down. Then it applies `factors` in turn and adds
    /// `offset`, which keeps bytes exact.
    scale_test_thirds,
  };

  Kind kind = Kind::none;
  std::vector<RowRange> ranges;
  std::vector<std::size_t> order;
  std::vector<double> factors;
  double offset = 0;
  /// Changes of test samples skip those whose deviation is below this floor; see reaches_floor().
  double floor = 0;

  void apply(DataTable& table) const;
};

/// Whether the deviation of a sample of N values is at least `floor` / sqrt(N). Standardisation
/// divides flatter samples by that floor instead, so it does not undo their scale.
bool reaches_floor(std::span<const double> sample, double floor);

}  // namespace deepassay
