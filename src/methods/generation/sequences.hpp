#pragma once

#include "project/project.hpp"

namespace deepassay::generation {

struct SequenceFeature {
  std::string name;
  std::string meaning;
  /// There is one value for each row of the set.
  std::vector<double> values;
};

/// Returns the features of a set's texts, token ids or series that need no domain, the most telling
/// first. Other data have none.
std::vector<SequenceFeature> sequence_features(const Project& project, std::size_t set);

}  // namespace deepassay::generation
