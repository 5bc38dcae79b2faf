#pragma once

#include "project/presentation.hpp"

namespace deepassay::generation {

struct SequenceFeature {
  std::string name;
  /// Findings call the feature by these words.
  std::string words;
  std::string meaning;
  /// There is one value for each row of the set.
  std::vector<double> values;
};

/// Returns nothing unless each row of the set is a window of one or more series.
std::optional<SeriesLayout> series_layout(const Subject& subject, std::size_t set);

/// Returns the features of a set's texts, token ids or series that need no domain, the most telling
/// first. Other data have none.
std::vector<SequenceFeature> sequence_features(const Project& project, std::size_t set);

}  // namespace deepassay::generation
