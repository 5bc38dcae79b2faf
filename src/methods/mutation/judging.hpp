#pragma once

#include "methods/mutation/campaign.hpp"

namespace deepassay::mutation {

/// Mutants that may be judged next. Idle cores start on them; see Runner::expect.
struct Outlook {
  /// A better guess than that a mutant will need one more instance.
  std::vector<Mutant> likely;
  std::vector<Mutant> possible;
};

/// Trains the mutants' instances, or as few as early stopping needs, and tests them against the
/// campaign's originals.
std::vector<JudgedMutant> judge_mutants(const std::vector<Mutant>& mutants, const Plan& plan,
                                        Runner& runner, Campaign& campaign,
                                        const std::string& stage, const Outlook& outlook = {});

/// From the pools of the control and of each mutant.
void add_posteriors(const Plan& plan, Campaign& campaign);

}  // namespace deepassay::mutation
