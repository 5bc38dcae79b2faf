// Confirms a fix on seeds that played no part in its choice.
#pragma once

#include "methods/diagnosis/budget.hpp"
#include "methods/diagnosis/result.hpp"

namespace deepassay::diagnosis {

struct Confirmation {
  ProvedFix fix;
  /// This is the mean error with the fix, over that of a constant guess.
  double error = 1;
};

/// Trains with and without the remedies on the seeds that follow `seed`. If it cannot, the fix has
/// an obstacle.
Confirmation confirm_fix(TrialBudget& budget, const Remedies& remedies, std::uint64_t seed);

/// Returns how long the shortest confirmation takes.
double seconds_to_confirm(const TrialBudget& budget, const Remedies& remedies, std::uint64_t seed);

/// Joins their descriptions.
std::string describe_fix(const Remedies& remedies);

}  // namespace deepassay::diagnosis
