#pragma once

#include <vector>

#include "app/dissertation/layout.hpp"
#include "stats/diversity.hpp"

namespace deepassay::dissertation {

/// The verdicts in one OPERATOR/CRITERION/MODE folder: kills or vectors, by its criterion.
struct LeafVerdicts {
  std::vector<bool> killed;
  std::vector<stats::DVector> vectors;
  /// The corrected d-vectors are empty if the folder has only a stats.csv.
  std::vector<stats::DVector> corrected;
  /// The text of a new stats.csv is also empty if the folder has only a stats.csv.
  std::string stats;

  /// Adds another operator's verdicts. Throws InputError if their d-vectors differ in length.
  void append(const LeafVerdicts& other);
};

/// Throws InputError if a file is malformed, or a mutant's scores do not match the original's.
LeafVerdicts judge_leaf(const Path& folder, std::string_view criterion, const stats::KillRule& rule,
                        Names& warnings);

}  // namespace deepassay::dissertation
