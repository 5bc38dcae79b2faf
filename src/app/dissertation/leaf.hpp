#pragma once

#include <vector>

#include "app/dissertation/layout.hpp"
#include "stats/diversity.hpp"

namespace deepassay::dissertation {

/// The verdicts in one OPERATOR/CRITERION/MODE folder: kills or vectors, by its criterion.
struct LeafVerdicts {
  std::vector<bool> killed;
  std::vector<stats::DVector> vectors;
  /// It is empty if the folder has only a stats.csv.
  std::vector<stats::DVector> corrected;
  /// The text of a new stats.csv, which is empty in that case too.
  std::string stats;

  /// Adds the verdicts of another operator. Throws InputError.
  void append(const LeafVerdicts& other);
};

/// Throws InputError.
LeafVerdicts judge_leaf(const Path& folder, std::string_view criterion, const stats::KillRule& rule,
                        Names& warnings);

}  // namespace deepassay::dissertation
