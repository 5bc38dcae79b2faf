#include "stats/clusters.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace deepassay::stats {
namespace {

/// This avoids std::norm, which computes a square root.
double squared(const Point& step) {
  return (step.real() * step.real()) + (step.imag() * step.imag());
}

std::vector<Point> spread_centres(std::span<const Point> points, std::size_t count,
                                  Random& random) {
  std::vector<Point> centres{points[random.below(points.size())]};
  std::vector<double> weights(points.size(), std::numeric_limits<double>::infinity());
  while (centres.size() < count) {
    for (std::size_t i = 0; i < points.size(); ++i)
      weights[i] = std::min(weights[i], squared(points[i] - centres.back()));
    double left = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
    std::size_t drawn = 0;
    while (drawn + 1 < points.size() && left >= weights[drawn]) left -= weights[drawn++];
    centres.push_back(points[drawn]);
  }
  return centres;
}

struct Clustering {
  std::vector<std::size_t> labels;
  double inertia = std::numeric_limits<double>::infinity();
};

Clustering assign(std::span<const Point> points, std::span<const Point> centres) {
  Clustering found{std::vector<std::size_t>(points.size()), 0};
  for (std::size_t i = 0; i < points.size(); ++i) {
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t centre = 0; centre < centres.size(); ++centre) {
      const double distance = squared(points[i] - centres[centre]);
      if (distance < least) found.labels[i] = centre;
      least = std::min(least, distance);
    }
    found.inertia += least;
  }
  return found;
}

Clustering k_means(std::span<const Point> points, std::size_t count, Random& random) {
  std::vector<Point> centres = spread_centres(points, count, random);
  Clustering found = assign(points, centres);
  for (double before = std::numeric_limits<double>::infinity(); found.inertia < before;) {
    std::vector<double> members(count);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::size_t label = found.labels[i];
      centres[label] += (points[i] - centres[label]) / ++members[label];
    }
    before = found.inertia;
    found = assign(points, centres);
  }
  std::map<std::size_t, std::size_t> numbers;
  for (std::size_t& label : found.labels)
    label = numbers.emplace(label, numbers.size()).first->second;
  return found;
}

}  // namespace

double mean_silhouette(std::span<const Point> points, std::span<const std::size_t> labels) {
  std::vector<double> sizes(std::ranges::max(labels) + 1);
  for (const std::size_t label : labels) ++sizes[label];
  double total = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (sizes[labels[i]] == 1 || sizes.size() == 1) continue;
    std::vector<double> means(sizes.size());
    for (std::size_t j = 0; j < points.size(); ++j)
      means[labels[j]] += std::sqrt(squared(points[i] - points[j])) / sizes[labels[j]];
    const double own = means[labels[i]] * sizes[labels[i]] / (sizes[labels[i]] - 1);
    means[labels[i]] = std::numeric_limits<double>::infinity();
    const double other = std::ranges::min(means);
    if (other != own) total += (other - own) / std::max(own, other);
  }
  return total / static_cast<double>(points.size());
}

std::vector<std::size_t> best_clusters(std::span<const Point> points, Stream stream) {
  std::vector<std::size_t> labels(points.size());
  double best_silhouette = -std::numeric_limits<double>::infinity();
  for (std::size_t count = 2; count + 2 <= points.size(); ++count) {
    Random random(stream.child(count));
    Clustering best;
    // k-means finds only a local optimum, so the best of several starts is kept.
    for (int restart = 0; restart < 10; ++restart) {
      Clustering found = k_means(points, count, random);
      if (found.inertia < best.inertia) best = std::move(found);
    }
    const double silhouette = mean_silhouette(points, best.labels);
    if (silhouette > best_silhouette) labels = best.labels;
    best_silhouette = std::max(best_silhouette, silhouette);
  }
  return labels;
}

}  // namespace deepassay::stats
