// Finds the parts of a set in which a model is clearly worse than elsewhere.
//
// Every range of each feature, every pair of ranges and every confusion of two classes is tested
// with Fisher's exact test. A weighted Bonferroni correction over all of them keeps the chance of
// any false slice below 5%. The clearest slice is taken, its edges are fitted to finer bins, and
// its rows are set aside before the search goes on. So a slice that only overlaps a weak one is
// never reported beside it, and one that shares most of its failures with it is merged into it.
#pragma once

#include <array>

#include "stats/slices/tables.hpp"

namespace deepassay::stats {

struct SliceProblem {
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
};

/// Returns at most ten slices, by the failures that they account for. The result does not depend on
/// the number of workers.
std::vector<WeakSlice> find_weak_slices(const SliceProblem& problem);

}  // namespace deepassay::stats
