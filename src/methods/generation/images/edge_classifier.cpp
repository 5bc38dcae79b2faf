#include "methods/generation/images/edge_classifier.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/parallel.hpp"
#include "stats/describe.hpp"

namespace deepassay::generation {
namespace {

/// A larger image is shrunk to this side first, so that its shapes count and not its grain.
constexpr std::size_t edge_image_side = 32;
constexpr Eigen::Index edge_regions = 7;
constexpr Eigen::Index edge_directions = 8;
constexpr Eigen::Index edge_count = edge_regions * edge_regions * edge_directions;
/// This many neighbours span the plane of a class.
constexpr std::size_t plane_neighbours = 30;
/// Only the classes with the nearest neighbours can have the nearest plane, so few are solved.
constexpr std::size_t most_rival_classes = 4;

using EdgeVector = Eigen::Map<const Eigen::VectorXf>;

/// Returns the mean of the channels from 0 to 1, averaged over blocks of pixels if need be.
Eigen::MatrixXf small_grey(const Picture& picture, std::span<const float> sample) {
  const std::size_t block = ((std::max(picture.rows, picture.columns) - 1) / edge_image_side) + 1;
  const auto shrunk = [&](std::size_t place) { return static_cast<Eigen::Index>(place / block); };
  Eigen::MatrixXf sums =
      Eigen::MatrixXf::Zero(shrunk(picture.rows - 1) + 1, shrunk(picture.columns - 1) + 1);
  Eigen::MatrixXf counts = sums;
  const Array pixels = picture.pixels(sample);
  const std::uint8_t* level = pixels.values<std::uint8_t>().data();
  for (std::size_t row = 0; row < picture.rows; ++row) {
    for (std::size_t column = 0; column < picture.columns; ++column) {
      for (std::size_t channel = 0; channel < picture.channels; ++channel)
        sums(shrunk(row), shrunk(column)) += static_cast<float>(*level++);
      counts(shrunk(row), shrunk(column)) += 255 * static_cast<float>(picture.channels);
    }
  }
  return sums.cwiseQuotient(counts);
}

/// Each row weighs the pixels of one region with a Gaussian, so that a small shift changes little.
Eigen::MatrixXf region_weights(Eigen::Index pixels) {
  const Eigen::ArrayXf places =
      (Eigen::ArrayXf::LinSpaced(pixels, 0, static_cast<float>(pixels - 1)) + 0.5F) *
      (static_cast<float>(edge_regions) / static_cast<float>(pixels));
  Eigen::MatrixXf weights(edge_regions, pixels);
  for (Eigen::Index region = 0; region < edge_regions; ++region) {
    weights.row(region) = (-2 * (places - static_cast<float>(region) - 0.5F).square()).exp();
    weights.row(region) /= weights.row(region).sum();
  }
  return weights;
}

/// Splits the strength of Sobel's gradient at each pixel between its two nearest directions.
std::vector<Eigen::MatrixXf> edges_by_direction(const Eigen::MatrixXf& grey) {
  std::vector<Eigen::MatrixXf> planes(edge_directions,
                                      Eigen::MatrixXf::Zero(grey.rows(), grey.cols()));
  for (Eigen::Index y = 0; y < grey.rows(); ++y) {
    for (Eigen::Index x = 0; x < grey.cols(); ++x) {
      const auto at = [&](Eigen::Index down, Eigen::Index across) {
        return grey(std::clamp<Eigen::Index>(y + down, 0, grey.rows() - 1),
                    std::clamp<Eigen::Index>(x + across, 0, grey.cols() - 1));
      };
      const float dx = at(-1, 1) - at(-1, -1) + (2 * (at(0, 1) - at(0, -1))) + at(1, 1) - at(1, -1);
      const float dy = at(1, -1) - at(-1, -1) + (2 * (at(1, 0) - at(-1, 0))) + at(1, 1) - at(-1, 1);
      const float strength = std::sqrt((dx * dx) + (dy * dy));
      if (strength == 0) continue;
      const float turn = ((std::atan2(dy, dx) / (2 * std::numbers::pi_v<float>)) + 1) *
                         static_cast<float>(edge_directions);
      const auto first = static_cast<std::size_t>(turn);
      const float beyond = turn - static_cast<float>(first);
      planes[first % planes.size()](y, x) = strength * (1 - beyond);
      planes[(first + 1) % planes.size()](y, x) = strength * beyond;
    }
  }
  return planes;
}

}  // namespace

EdgeClassifier::EdgeClassifier(const Picture& picture, std::vector<std::size_t> labels,
                               const std::function<std::vector<float>(std::size_t)>& sample_at,
                               int workers)
    : picture_(picture),
      labels_(std::move(labels)),
      classes_(std::ranges::max(labels_) + 1),
      edges_(labels_.size() * edge_count) {
  Eigen::Map<Eigen::MatrixXf> all(edges_.data(), edge_count, std::ssize(labels_));
  std::vector<double> lengths(labels_.size());
  for_each_index(labels_.size(), workers, [&](std::size_t i) {
    std::ranges::copy(edges_of(sample_at(i)), &edges_[i * edge_count]);
    lengths[i] = all.col(static_cast<Eigen::Index>(i)).norm();
  });
  // Contrast says nothing of the class, until an image is fainter than nearly all real ones.
  faint_length_ = std::max(static_cast<float>(stats::quantile(lengths, 0.001)), 1e-6F);
  for (auto column : all.colwise()) column /= std::max(column.norm(), faint_length_);
}

std::vector<float> EdgeClassifier::edges_of(std::span<const float> sample) const {
  const Eigen::MatrixXf grey = small_grey(picture_, sample);
  const Eigen::MatrixXf down = region_weights(grey.rows());
  const Eigen::MatrixXf across = region_weights(grey.cols());
  std::vector<float> edges;
  edges.reserve(edge_count);
  for (const Eigen::MatrixXf& plane : edges_by_direction(grey)) {
    const Eigen::MatrixXf rows = down.lazyProduct(plane);
    // The root keeps a few strong edges from outweighing all others.
    const Eigen::MatrixXf pooled = rows.lazyProduct(across.transpose()).cwiseSqrt();
    edges.insert(edges.end(), pooled.data(), pooled.data() + pooled.size());
  }
  return edges;
}

double EdgeClassifier::distance_to_plane(
    std::span<const float> edges, std::span<const std::pair<float, std::size_t>> neighbours) const {
  Eigen::MatrixXf spans(edge_count, std::ssize(neighbours));
  for (Eigen::Index i = 0; i < spans.cols(); ++i)
    spans.col(i) = EdgeVector(&edges_[neighbours[i].second * edge_count], edge_count);
  const Eigen::VectorXf centre = spans.rowwise().mean();
  spans.colwise() -= centre;
  const Eigen::VectorXf offset = EdgeVector(edges.data(), edge_count) - centre;
  // A penalty of the size of the neighbours' spread keeps the plane from reaching far beyond them.
  Eigen::MatrixXf products = spans.transpose().lazyProduct(spans);
  products.diagonal().array() += std::max(products.diagonal().mean(), 1e-9F);
  const Eigen::VectorXf along = spans.transpose().lazyProduct(offset);
  return std::sqrt(std::max(0.0F, offset.squaredNorm() - along.dot(products.llt().solve(along))));
}

double EdgeClassifier::ratio(std::span<const float> sample, std::size_t label,
                             std::optional<std::size_t> left_out) const {
  std::vector<float> edges = edges_of(sample);
  Eigen::Map<Eigen::VectorXf> own(edges.data(), edge_count);
  own /= std::max(own.norm(), faint_length_);
  std::vector<std::vector<std::pair<float, std::size_t>>> nearest(std::max(classes_, label + 1));
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    if (i == left_out) continue;
    nearest[labels_[i]].emplace_back(
        (EdgeVector(&edges_[i * edge_count], edge_count) - own).squaredNorm(), i);
  }
  std::vector<std::pair<float, std::size_t>> rivals;
  for (std::size_t other = 0; other < nearest.size(); ++other) {
    auto& neighbours = nearest[other];
    const std::size_t count = std::min(plane_neighbours, neighbours.size());
    std::ranges::partial_sort(neighbours, neighbours.begin() + static_cast<std::ptrdiff_t>(count));
    neighbours.resize(count);
    if (other != label && count > 0) rivals.emplace_back(neighbours[0].first, other);
  }
  std::ranges::sort(rivals);
  rivals.resize(std::min(rivals.size(), most_rival_classes));
  double rival = own.norm();
  for (const auto& [distance, other] : rivals)
    rival = std::min(rival, distance_to_plane(edges, nearest[other]));
  if (nearest[label].empty() || rival == 0) return std::numeric_limits<double>::infinity();
  return distance_to_plane(edges, nearest[label]) / rival;
}

}  // namespace deepassay::generation
