#pragma once

#include "methods/generation/domain.hpp"

namespace deepassay::generation {

/// Makes a feature from its value for each row of the set. `levels` name those of a category.
Feature feature_of_rows(std::string name, std::string meaning, std::vector<double> values,
                        Names levels = {});

struct TableFeature {
  Feature feature;
  /// Whether its numbers are only names, such as those of users.
  bool holds_ids = false;
  /// Whether it tells rows apart. Pandas' index and a constant column do not.
  bool is_telling = true;
};

/// Reads every column of a set's table, or of the one that a script made the set from, whether the
/// model reads it or not. A column holds numbers, dates, or else categories.
std::vector<TableFeature> table_features(const Project& project, std::size_t set);

}  // namespace deepassay::generation
