// Makes the results. Context::finish adds what all results share.
#pragma once

#include "methods/mutation/campaign.hpp"

namespace deepassay::mutation {

MutationResult campaign_result(const Plan& plan, const Campaign& campaign);

/// Says what a campaign would do and cost. It trains and stores nothing.
DryRunResult dry_run_result(Plan& plan, Runner& runner);

}  // namespace deepassay::mutation
