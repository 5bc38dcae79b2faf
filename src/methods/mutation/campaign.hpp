// A campaign trains the originals, then the control and the grid mutants, and then the probes of
// its binary searches, round by round.
//
// Every instance draws from a random stream that is named after its mutant, and the order in which
// instances finish never enters a verdict. So the result is the same for any runner and number of
// workers, and a stopped campaign resumes from the store.
#pragma once

#include "methods/mutation/budget.hpp"
#include "methods/mutation/campaign_state.hpp"
#include "training/runners/runner.hpp"

namespace deepassay::mutation {

/// Trains and judges the originals, the control and the mutants. Throws UnusableOriginal before any
/// mutant is trained. If a `budget` of this plan ends first, the campaign is a partial one.
Campaign run_campaign(Plan& plan, Runner& runner, Budget* budget = nullptr);

/// Works like run_campaign(), but skips the posteriors and the per-input criteria.
Campaign train_campaign(Plan& plan, Runner& runner);

}  // namespace deepassay::mutation
