#pragma once

#include "mutation/campaign.hpp"

namespace deepassay::mutation {

/// Trains the mutants' instances, or as few as early stopping needs, and tests them against the
/// campaign's originals. Idle cores may start on the mutants of `outlook`; see Runner::expect.
std::vector<JudgedMutant> judge_mutants(const std::vector<Mutant>& mutants, const Plan& plan,
                                        Runner& runner, Campaign& campaign,
                                        const std::string& stage,
                                        std::span<const Mutant> outlook = {});

/// From the pools of the control and of each mutant.
void add_posteriors(const Plan& plan, Campaign& campaign);

}  // namespace deepassay::mutation
