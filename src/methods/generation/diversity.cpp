#include "methods/generation/diversity.hpp"

#include <algorithm>
#include <set>

#include "stats/tsne.hpp"

namespace deepassay::generation {

Pool::Pool(const Campaign& campaign, const TargetRun& run, int most_cells) {
  const Stream stream = campaign.study.stream().child("pool");
  std::vector<std::pair<std::size_t, const Specimen*>> all;
  for (std::size_t trial = 0; trial < run.trials.size(); ++trial) {
    for (const Candidate& member : run.trials[trial].archive.members()) {
      if (member.bearing.cells <= most_cells) all.emplace_back(trial, member.form.get());
    }
  }
  const std::size_t count = std::min(all.size(), most_points);
  std::vector<std::vector<float>> points;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [trial, specimen] = all[i * all.size() / count];
    trials.push_back(trial);
    points.push_back(campaign.instruments.for_layout(*specimen));
  }
  spots = stats::tsne(points, 1, stream.child("layout"));
  clusters = stats::best_clusters(spots, stream.child("clusters"));
}

double Pool::share_of(std::size_t trial) const {
  std::set<std::size_t> occupied;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (trials[i] == trial) occupied.insert(clusters[i]);
  }
  return occupied.empty() ? 0
                          : static_cast<double>(occupied.size()) /
                                static_cast<double>(std::ranges::max(clusters) + 1);
}

}  // namespace deepassay::generation
