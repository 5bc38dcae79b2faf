#include "stats/clusters.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace deepassay::stats {
namespace {

/// std::norm goes through a square root.
double squared(const Spot& step) {
  return (step.real() * step.real()) + (step.imag() * step.imag());
}

std::vector<Spot> spread_centres(std::span<const Spot> spots, std::size_t count, Random& random) {
  std::vector<Spot> centres{spots[random.below(spots.size())]};
  std::vector<double> weights(spots.size(), std::numeric_limits<double>::infinity());
  while (centres.size() < count) {
    for (std::size_t i = 0; i < spots.size(); ++i)
      weights[i] = std::min(weights[i], squared(spots[i] - centres.back()));
    double left = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
    std::size_t drawn = 0;
    while (drawn + 1 < spots.size() && left >= weights[drawn]) left -= weights[drawn++];
    centres.push_back(spots[drawn]);
  }
  return centres;
}

struct Clustering {
  std::vector<std::size_t> labels;
  double inertia = std::numeric_limits<double>::infinity();
};

Clustering assign(std::span<const Spot> spots, std::span<const Spot> centres) {
  Clustering found{std::vector<std::size_t>(spots.size()), 0};
  for (std::size_t i = 0; i < spots.size(); ++i) {
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t centre = 0; centre < centres.size(); ++centre) {
      const double distance = squared(spots[i] - centres[centre]);
      if (distance < least) found.labels[i] = centre;
      least = std::min(least, distance);
    }
    found.inertia += least;
  }
  return found;
}

Clustering k_means(std::span<const Spot> spots, std::size_t count, Random& random) {
  std::vector<Spot> centres = spread_centres(spots, count, random);
  Clustering found = assign(spots, centres);
  for (double before = std::numeric_limits<double>::infinity(); found.inertia < before;) {
    std::vector<double> members(count);
    for (std::size_t i = 0; i < spots.size(); ++i) {
      const std::size_t label = found.labels[i];
      centres[label] += (spots[i] - centres[label]) / ++members[label];
    }
    before = found.inertia;
    found = assign(spots, centres);
  }
  std::map<std::size_t, std::size_t> numbers;
  for (std::size_t& label : found.labels)
    label = numbers.emplace(label, numbers.size()).first->second;
  return found;
}

}  // namespace

double mean_silhouette(std::span<const Spot> spots, std::span<const std::size_t> labels) {
  std::vector<double> sizes(std::ranges::max(labels) + 1);
  for (const std::size_t label : labels) ++sizes[label];
  double total = 0;
  for (std::size_t i = 0; i < spots.size(); ++i) {
    if (sizes[labels[i]] == 1 || sizes.size() == 1) continue;
    std::vector<double> means(sizes.size());
    for (std::size_t j = 0; j < spots.size(); ++j)
      means[labels[j]] += std::sqrt(squared(spots[i] - spots[j])) / sizes[labels[j]];
    const double own = means[labels[i]] * sizes[labels[i]] / (sizes[labels[i]] - 1);
    means[labels[i]] = std::numeric_limits<double>::infinity();
    const double other = std::ranges::min(means);
    if (other != own) total += (other - own) / std::max(own, other);
  }
  return total / static_cast<double>(spots.size());
}

std::vector<std::size_t> best_clusters(std::span<const Spot> spots, Stream stream) {
  std::vector<std::size_t> labels(spots.size());
  double best_silhouette = -std::numeric_limits<double>::infinity();
  for (std::size_t count = 2; count + 2 <= spots.size(); ++count) {
    Random random(stream.child(count));
    Clustering best;
    for (int restart = 0; restart < 10; ++restart) {
      Clustering found = k_means(spots, count, random);
      if (found.inertia < best.inertia) best = std::move(found);
    }
    const double silhouette = mean_silhouette(spots, best.labels);
    if (silhouette > best_silhouette) labels = best.labels;
    best_silhouette = std::max(best_silhouette, silhouette);
  }
  return labels;
}

}  // namespace deepassay::stats
