#pragma once

#include "methods/generation/generator.hpp"
#include "stats/clusters.hpp"

namespace deepassay::generation {

/// The failures of all searches for one target, laid out together by t-SNE and clustered.
struct FailureClusters {
  /// More failures are sampled evenly.
  static constexpr std::size_t most_points = 400;

  /// Of those at most `most_cells` from the target.
  FailureClusters(const Generator& generator, const TargetSearches& run, int most_cells);

  /// TCD or TTD: the share of the clusters that a search has a failure in.
  double share_of(std::size_t run) const;

  // For each point:
  std::vector<std::size_t> runs;
  std::vector<stats::Point> spots;
  std::vector<std::size_t> clusters;
};

}  // namespace deepassay::generation
