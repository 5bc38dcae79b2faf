#pragma once

#include <span>
#include <vector>

// Two-sided tests on ranks, exact where SciPy's are by default. No sample is empty or has a NaN.
namespace deepassay::stats {

struct RankTest {
  double statistic = 0;
  double p = 1;
  /// The rank-biserial correlation, from -1 to 1, is positive if the first sample is larger.
  double rank_biserial = 0;
};

/// The statistic is the first sample's U.
RankTest mann_whitney(std::span<const double> first, std::span<const double> second);

/// The samples are paired. The statistic is the smaller sum of ranks.
RankTest wilcoxon(std::span<const double> first, std::span<const double> second);

/// Ranks the nonzero differences by absolute value, and gives each rank its difference's sign.
std::vector<double> signed_ranks(std::span<const double> first, std::span<const double> second);

/// Wilcoxon's test by its normal approximation, without continuity correction.
double approximate_signed_rank_p(std::span<const double> ranks);

/// Returns Holm's adjustment of a family of p-values, in their order.
std::vector<double> holm(std::span<const double> p);

}  // namespace deepassay::stats
