#pragma once

#include "methods/mutation/budget.hpp"
#include "methods/mutation/campaign_state.hpp"
#include "training/runners/runner.hpp"

namespace deepassay::mutation {

/// Mutants that may be judged next. Idle cores start on them; see Runner::expect.
struct UpcomingMutants {
  /// These are likelier to be needed than one more instance of a current mutant.
  std::vector<Mutant> likely;
  std::vector<Mutant> possible;
};

/// Trains the mutants' instances, or as few as early stopping needs, and tests them against the
/// campaign's originals. If a `budget` ends first, some are predicted or left open.
std::vector<JudgedMutant> judge_mutants(const std::vector<Mutant>& mutants, const Plan& plan,
                                        Runner& runner, Campaign& campaign,
                                        const std::string& stage, const UpcomingMutants& upcoming,
                                        Budget* budget = nullptr);

/// Resamples the pools, to give the control and each mutant a kill probability.
void add_posteriors(const Plan& plan, Campaign& campaign);

}  // namespace deepassay::mutation
