#include "stats/tsne.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace deepassay::stats {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Returns a Gaussian over the distances, narrowed by bisection until it has this perplexity.
std::vector<double> neighbour_probabilities(const std::vector<double>& distances,
                                            double perplexity) {
  const double nearest = std::ranges::min(distances);
  std::vector<double> probabilities(distances.size());
  double low = 0;
  double high = infinity;
  double precision = 1;
  // The step limit and the tolerance are those of scikit-learn's search.
  for (int step = 0; step < 100; ++step) {
    std::ranges::transform(distances, probabilities.begin(), [&](double distance) {
      return std::exp(precision * (nearest - distance));
    });
    const double sum = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
    double excess = -std::log(perplexity);
    for (double& probability : probabilities) {
      probability /= sum;
      if (probability > 0) excess -= probability * std::log(probability);
    }
    if (std::abs(excess) < 1e-5) break;
    (excess > 0 ? low : high) = precision;
    precision = std::isinf(high) ? 2 * precision : (low + high) / 2;
  }
  return probabilities;
}

std::vector<double> joint_probabilities(std::span<const std::vector<float>> points,
                                        double perplexity) {
  const std::size_t count = points.size();
  std::vector<double> joint(count * count);
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<double> distances(count);
    for (std::size_t j = 0; j < count; ++j)
      distances[j] = i == j ? infinity : squared_distance(points[i], points[j]);
    const std::vector<double> probabilities = neighbour_probabilities(distances, perplexity);
    for (std::size_t j = 0; j < count; ++j)
      joint[(std::max(i, j) * count) + std::min(i, j)] +=
          probabilities[j] / static_cast<double>(2 * count);
  }
  return joint;
}

/// `place` holds x and y of each point in turn.
std::vector<double> gradient_at(const std::vector<double>& place, const std::vector<double>& joint,
                                double exaggeration) {
  const std::size_t count = place.size() / 2;
  std::vector<double> pull(place.size());
  std::vector<double> push(place.size());
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const std::array step{place[2 * i] - place[2 * j], place[(2 * i) + 1] - place[(2 * j) + 1]};
      const double nearness = 1 / (1 + (step[0] * step[0]) + (step[1] * step[1]));
      total += 2 * nearness;
      for (std::size_t axis = 0; axis < 2; ++axis) {
        const double force = nearness * step[axis];
        pull[(2 * i) + axis] += joint[(i * count) + j] * force;
        pull[(2 * j) + axis] -= joint[(i * count) + j] * force;
        push[(2 * i) + axis] += nearness * force;
        push[(2 * j) + axis] -= nearness * force;
      }
    }
  }
  for (std::size_t i = 0; i < pull.size(); ++i)
    pull[i] = 4 * ((exaggeration * pull[i]) - (push[i] / total));
  return pull;
}

}  // namespace

double squared_distance(std::span<const float> left, std::span<const float> right) {
  // Independent partial sums let the compiler use vector instructions.
  std::array<float, 8> sums{};
  std::size_t first = 0;
  for (; first + sums.size() <= left.size(); first += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += (left[first + i] - right[first + i]) * (left[first + i] - right[first + i]);
  }
  for (std::size_t i = first; i < left.size(); ++i)
    sums[0] += (left[i] - right[i]) * (left[i] - right[i]);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

std::vector<Point> tsne(std::span<const std::vector<float>> points, double perplexity,
                        Stream stream) {
  std::vector<Point> embedded(points.size());
  if (points.size() < 2) return embedded;
  const std::vector<double> joint = joint_probabilities(points, perplexity);
  Random random(stream);
  std::vector<double> place(2 * points.size());
  for (double& value : place) value = 1e-4 * random.normal();
  std::vector<double> speed(place.size());
  std::vector<double> gain(place.size(), 1);
  // The gains, the momenta and the scale of the start are those of scikit-learn's t-SNE.
  for (int step = 0; step < 3000; ++step) {
    const bool is_early = step < 250;
    const std::vector<double> gradient = gradient_at(place, joint, is_early ? 12 : 1);
    for (std::size_t i = 0; i < place.size(); ++i) {
      gain[i] = speed[i] * gradient[i] < 0 ? gain[i] + 0.2 : std::max(0.01, gain[i] * 0.8);
      speed[i] = ((is_early ? 0.5 : 0.8) * speed[i]) - (200 * gain[i] * gradient[i]);
      // With few points this learning rate would throw some far out, where they would stay.
      speed[i] = std::clamp(speed[i], -2.0, 2.0);
      place[i] += speed[i];
    }
  }
  for (std::size_t i = 0; i < embedded.size(); ++i)
    embedded[i] = {place[2 * i], place[(2 * i) + 1]};
  return embedded;
}

}  // namespace deepassay::stats
