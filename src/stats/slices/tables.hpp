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

/// Counts the rows and the failures in each cell of one or two features, whose bins are joined into
/// groups.
class FailureTable {
 public:
  struct Axis {
    std::size_t feature = 0;
    bool is_ordered = false;
    /// This is what group_bins() returns.
    std::vector<std::size_t> starts;

    std::size_t groups() const { return starts.size() - 1; }
    /// Returns how many ranges of groups a slice can take.
    double ranges() const;
    /// Returns the group of each of these rows, which is groups() for one without a bin.
    std::vector<std::uint16_t> groups_of(const BinnedFeature& binned,
                                         std::span<const std::uint32_t> rows) const;
  };

  explicit FailureTable(std::vector<Axis> table_axes);

  /// Adds rows, or with a `sign` of -1 takes them away. `across` and `up` hold their groups, and
  /// the first `failures` of them fail. A table of one feature ignores `up`.
  void add(std::span<const std::uint16_t> across, std::span<const std::uint16_t> up,
           std::size_t failures, int sign);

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
  std::vector<std::int32_t> passes_;
  std::vector<std::int32_t> failures_;
};

}  // namespace deepassay::stats
