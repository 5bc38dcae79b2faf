#pragma once

#include <limits>

#include "methods/generation/domain.hpp"
#include "methods/generation/grid.hpp"

namespace deepassay::generation {

/// Sparseness is measured between locations, each of which is a vector of numbers or a text.
struct Location {
  std::vector<float> numbers;
  std::string text;
};

/// Returns the Euclidean distance between numbers, or the Levenshtein distance between texts.
double distance(const Location& left, const Location& right);

/// An input that the model has answered.
struct Candidate {
  /// DeepAtash gives every failure this margin, so all failures rank alike.
  static constexpr double failing_margin = -0.1;

  GenomePtr genome;
  FeatureValues measures{};
  TargetDistance to_target;
  bool has_cell = false;
  /// A vetoed input fails, but probably no longer has its seed's label.
  bool is_vetoed = false;
  /// The margin is DeepAtash's f2. It is above 0 for a pass, and falls as a failure gets nearer.
  double margin = 0;
  std::vector<float> prediction;
  /// The archive refuses copies by this digest of the sample.
  std::string digest;
  /// The location is null unless a search or the archive needs it.
  std::shared_ptr<const Location> location;
  /// Sparseness is DeepAtash's f3, the distance to the nearest other member of the archive.
  double sparseness = std::numeric_limits<double>::infinity();
  /// The archive keeps only one candidate of each lineage. The value 0 means no lineage.
  std::size_t lineage = 0;

  bool fails() const { return margin < 0; }
  bool is_close_failure() const { return fails() && has_cell && to_target.cells <= 1; }
};

}  // namespace deepassay::generation
