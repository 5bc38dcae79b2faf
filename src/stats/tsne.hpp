#pragma once

#include "stats/clusters.hpp"

namespace deepassay::stats {

double squared_distance(std::span<const float> left, std::span<const float> right);

/// Exact t-SNE (van der Maaten and Hinton, 2008) from a random start: 3,000 steps at a learning
/// rate of 200, the first 250 with an exaggeration of 12.
std::vector<Point> tsne(std::span<const std::vector<float>> points, double perplexity,
                        Stream stream);

}  // namespace deepassay::stats
