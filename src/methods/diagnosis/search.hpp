// Looks for the smallest change that mends a model that learns badly.
#pragma once

#include "methods/diagnosis/budget.hpp"

namespace deepassay::diagnosis {

struct FixChoices {
  /// These mend the script's faults, so every trial has them.
  Remedies required;
  /// Up to two of these are added. The likeliest come first.
  Remedies optional;
};

/// Tries to bring the error of `start` down to `target`. Trials have the watched run's `seed`, and
/// are never judged by the test set. Returns the best that it found, or nothing if none helps. It
/// leaves enough of the budget to confirm that.
Remedies search_fixes(TrialBudget& budget, const FixChoices& choices, const Scores& start,
                      double target, std::uint64_t seed);

}  // namespace deepassay::diagnosis
