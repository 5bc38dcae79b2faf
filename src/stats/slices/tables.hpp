#pragma once

#include <optional>

#include "stats/slices/bins.hpp"
#include "stats/slices/contrast.hpp"

namespace deepassay::stats {

/// The bins `first` to `last` of one feature.
struct BinRange {
  std::size_t feature = 0;
  std::size_t first = 0;
  std::size_t last = 0;
};

/// Whether a slice may have these counts: it is clearly worse, has five failures, and leaves half
/// of the rows outside. A single category need only leave a tenth.
bool can_be_slice(const Contrast& contrast, bool is_one_category);

/// Whether the label belongs in a slice beside a range of another feature. It does not if the range
/// is weak for the other labels too. Nor does it if the range only moves failures between labels:
/// any good model errs more on a label where the feature speaks against it, and less on the others
/// there. So the range must have half of that excess among all labels.
bool needs_label(const FailureCount& both, const FailureCount& of_label,
                 const FailureCount& of_range, const FailureCount& all);

/// Counts the rows and the failures in each cell of one or two features, whose bins are joined into
/// groups. A row that is known to fail more often counts as more than one.
class FailureTable {
 public:
  struct Axis {
    std::size_t feature = 0;
    bool is_ordered = false;
    /// This is what group_bins() returns.
    std::vector<std::size_t> starts;
    /// Only a table's first axis can be the label.
    bool is_label = false;

    std::size_t groups() const { return starts.size() - 1; }
    /// Returns how many ranges of groups a slice can take.
    double ranges() const;
    /// Returns the group of each of these rows, which is groups() for one without a bin.
    std::vector<std::uint16_t> groups_of(const BinnedFeature& binned,
                                         std::span<const std::uint32_t> rows) const;
  };

  explicit FailureTable(std::vector<Axis> table_axes);

  /// Adds `weights` to the rows of the cells. `across` and `up` hold the groups of the rows, of
  /// which the first `failures` are also counted as failing. A table of one feature ignores `up`.
  void add(std::span<const std::uint16_t> across, std::span<const std::uint16_t> up,
           std::span<const float> weights, std::size_t failures);

  struct Worst {
    std::vector<BinRange> ranges;
    Contrast contrast;
    double evidence = 0;
  };
  /// Returns the possible slice with the most evidence against `all`, the rows that it is compared
  /// within. Each edge that is not an end of its feature costs `edge_cost` of the evidence.
  std::optional<Worst> worst(const FailureCount& all, bool is_one_category,
                             double edge_cost = 0) const;

  std::vector<Axis> axes;

 private:
  /// Each axis has one more place, for the rows without a bin.
  std::size_t height_;
  std::vector<FailureCount> cells_;
};

}  // namespace deepassay::stats
