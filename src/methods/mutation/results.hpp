#pragma once

#include "core/json.hpp"
#include "methods/mutation/campaign.hpp"

// Results as JSON. docs/results.md describes the fields, which later releases must keep.
namespace deepassay::mutation {

/// A finished campaign, scored.
Json campaign_result(const Plan& plan, const Campaign& campaign);

/// What a campaign would do and cost. Trains and stores nothing.
Json dry_run_result(Plan& plan, Runner& runner);

}  // namespace deepassay::mutation
