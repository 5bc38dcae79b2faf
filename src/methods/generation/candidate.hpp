#pragma once

#include <limits>

#include "methods/generation/domain.hpp"
#include "methods/generation/grid.hpp"

namespace deepassay::generation {

/// A place in the space where sparseness is measured: numbers, or else a text.
struct Location {
  std::vector<float> numbers;
  std::string text;
};

/// Returns the Euclidean distance between numbers, or the Levenshtein distance between texts.
double distance(const Location& left, const Location& right);

/// An input that the model has answered.
struct Candidate {
  static constexpr double failing_margin = -0.1;

  GenomePtr genome;
  FeatureValues measures{};
  TargetDistance to_target;
  bool has_cell = false;
  /// It fails, but probably no longer has its label.
  bool is_vetoed = false;
  /// DeepAtash's f2: above 0 for a pass, and the lower the nearer to failing.
  double margin = 0;
  std::vector<float> prediction;
  /// The digest of the sample, by which the archive refuses copies.
  std::string digest;
  /// It is null unless a search or the archive needs it.
  std::shared_ptr<const Location> location;
  /// DeepAtash's f3: the distance to the nearest other member of the archive.
  double sparseness = std::numeric_limits<double>::infinity();
  /// Unless it is 0, the archive keeps only one candidate with this number.
  std::size_t lineage = 0;

  bool fails() const { return margin < 0; }
  bool is_close_failure() const { return fails() && has_cell && to_target.cells <= 1; }
};

}  // namespace deepassay::generation
