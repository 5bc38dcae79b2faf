#pragma once

#include "methods/generation/campaign.hpp"
#include "stats/clusters.hpp"

namespace deepassay::generation {

/// The failures of all searches for one target, laid out together by t-SNE and clustered.
struct Pool {
  /// More failures are sampled evenly.
  static constexpr std::size_t most_points = 400;

  /// Of those at most `most_cells` from the target.
  Pool(const Campaign& campaign, const TargetRun& run, int most_cells);

  /// TCD or TTD: the share of the clusters that a search has a failure in.
  double share_of(std::size_t trial) const;

  // For each point:
  std::vector<std::size_t> trials;
  std::vector<stats::Spot> spots;
  std::vector<std::size_t> clusters;
};

}  // namespace deepassay::generation
