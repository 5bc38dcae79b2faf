#include "methods/generation/diversity.hpp"

#include <algorithm>
#include <set>

#include "stats/tsne.hpp"

namespace deepassay::generation {

FailureClusters::FailureClusters(const Generator& generator, const TargetSearches& run, int most_cells) {
  const Stream stream = generator.mapped.stream().child("pool");
  std::vector<std::pair<std::size_t, const Genome*>> all;
  for (std::size_t run = 0; run < run.runs.size(); ++run) {
    for (const Candidate& member : run.runs[run].archive.members()) {
      if (member.to_target.cells <= most_cells) all.emplace_back(run, member.genome.get());
    }
  }
  const std::size_t count = std::min(all.size(), most_points);
  std::vector<std::vector<float>> points;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [run, genome] = all[i * all.size() / count];
    runs.push_back(run);
    points.push_back(generator.tools.for_layout(*genome));
  }
  spots = stats::tsne(points, 1, stream.child("layout"));
  clusters = stats::best_clusters(spots, stream.child("clusters"));
}

double FailureClusters::share_of(std::size_t run) const {
  std::set<std::size_t> occupied;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i] == run) occupied.insert(clusters[i]);
  }
  return occupied.empty() ? 0
                          : static_cast<double>(occupied.size()) /
                                static_cast<double>(std::ranges::max(clusters) + 1);
}

}  // namespace deepassay::generation
