#pragma once

#include "methods/mutation/budget.hpp"
#include "methods/mutation/campaign_state.hpp"
#include "training/runners/runner.hpp"

namespace deepassay::mutation {

/// Returns a campaign with its sets and the originals' scores on them, but no mutant yet. Throws
/// RunError if the original is unusable.
Campaign start_campaign(const Plan& plan, Runner& runner, Budget* budget = nullptr);

}  // namespace deepassay::mutation
