#pragma once

#include <array>

#include "stats/slices/tables.hpp"

namespace deepassay::stats {

struct SliceProblem {
  /// The first feature is the label.
  std::vector<BinnedFeature> features;
  /// Each row has 1 if the model fails on it, and else 0.
  std::vector<std::uint8_t> fails;
  /// A classifier has each row's true and predicted class here.
  std::vector<std::array<std::uint16_t, 2>> answers;
  /// Whether the rows are consecutive windows of a series, which are not independent.
  bool is_sequence = false;
  int workers = 1;
};

struct WeakSlice {
  /// A slice has one or two ranges, unless it is a confusion.
  std::vector<BinRange> ranges;
  /// A confusion is a true class and the class that it is taken for. Its rows are compared with
  /// those of the remaining classes, and only that answer counts as a failure.
  std::optional<std::array<std::uint16_t, 2>> confusion;
  /// These counts are of all rows.
  Contrast contrast;
  /// The slice accounts for this many failures, beyond those that earlier slices do.
  double excess = 0;
  /// The p-value is corrected for all that was tried.
  double p = 1;
  /// These are the ranges of the slices that were merged into this one.
  std::vector<std::vector<BinRange>> merged;

  bool holds(const SliceProblem& problem, std::size_t row) const;
  /// Counts the rows and failures inside and outside it.
  Contrast contrast_in(const SliceProblem& problem) const;
};

/// Returns the confusions that can be slices, untested, and how many pairs of classes there are.
/// Each row counts as many times as `weights` say.
std::pair<std::vector<WeakSlice>, double> possible_confusions(const SliceProblem& problem,
                                                              std::span<const float> weights);

/// Drops one of two conditions if the rows that it shuts out fail about as often. Such a condition
/// only steers clear of an earlier slice. The slice's counts must be those of all rows.
void drop_needless_condition(const SliceProblem& problem, WeakSlice& slice);

/// Adds a slice to those that were `found`, unless it overlaps one. A slice that widens an earlier
/// one joins it if it accounts for more, and is else left out. One that shares most failures with
/// an earlier one is only listed with that.
void merge_slice(const SliceProblem& problem, WeakSlice slice, std::vector<WeakSlice>& found);

/// Drops each slice that is weak only where it overlaps weaker ones, which were found after it.
void drop_explained_slices(const SliceProblem& problem, std::vector<WeakSlice>& found);

}  // namespace deepassay::stats
