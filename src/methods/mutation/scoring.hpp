#pragma once

#include "methods/mutation/campaign_state.hpp"

namespace deepassay::mutation {

/// Fills in the result's operators, sets and sensitivity.
void add_scores(const Plan& plan, const Campaign& campaign, MutationResult& result);

DamageScores damage_scores(const Damage& damage, const Task& task);

}  // namespace deepassay::mutation
