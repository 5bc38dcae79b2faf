#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace deepassay::stats {

/// One feature of all rows, cut into bins.
struct BinnedFeature {
  /// Each row has its bin, or `count` if it has none, as for a missing value.
  std::vector<std::uint16_t> bins;
  std::size_t count = 0;
  /// The bins of a number have an order, and a slice may take several neighbours.
  bool is_ordered = false;
  /// For a number, bin i holds the values from `edges[i - 1]` up to, but without, `edges[i]`. For a
  /// category, `edges[i]` is the value of bin i.
  std::vector<double> edges;
};

/// Returns the roundest number that is above `low` and at most `high`: a multiple of the first
/// fitting one of `steps`, or else of a power of ten or half of one.
double roundest_between(double low, double high, std::span<const double> steps = {});

/// Cuts numbers into at most 128 bins of about equal size, at round numbers. NaN gets no bin.
BinnedFeature bin_numbers(std::span<const double> values, std::span<const double> steps = {});

/// Gives each value that at least five rows have a bin of its own, or the 1,000 commonest of them.
BinnedFeature bin_categories(std::span<const double> values);

/// Joins neighbouring bins of a number into at most `most` groups of about equal size. Returns the
/// first bin of each group, and then `feature.count`. Each bin of a category is a group.
std::vector<std::size_t> group_bins(const BinnedFeature& feature, std::size_t most);

}  // namespace deepassay::stats
