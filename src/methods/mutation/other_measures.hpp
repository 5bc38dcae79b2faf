// Looks at a campaign's instances by other measures than its metric. That shows which survivors
// only need another assertion, and gives the limits for one new model.
#pragma once

#include "methods/mutation/campaign_state.hpp"
#include "training/runners/runner.hpp"

namespace deepassay::mutation {

/// Gives each mutant that survives this set the measures that notice it there.
void add_notices(const Plan& plan, Runner& runner, Campaign& campaign, std::size_t set);

/// Works like add_notices() on the test set, and returns the content of acceptance.json. Returns
/// nothing if the healthy runs are too few or too unlike for limits.
std::optional<assertions::Criteria> derive_criteria(const Project& project, const Plan& plan,
                                                    Runner& runner, Campaign& campaign);

}  // namespace deepassay::mutation
