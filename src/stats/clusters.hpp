#pragma once

#include <complex>
#include <span>
#include <vector>

#include "core/random.hpp"

namespace deepassay::stats {

using Point = std::complex<double>;

/// Averages the silhouette (Rousseeuw, 1987) over the points. Labels run from 0 without gaps.
double mean_silhouette(std::span<const Point> points, std::span<const std::size_t> labels);

/// Returns each point's cluster under k-means++ with 10 restarts, for the k from 2 to n - 2 with
/// the best mean silhouette. Fewer than four points are one cluster.
std::vector<std::size_t> best_clusters(std::span<const Point> points, Stream stream);

}  // namespace deepassay::stats
