#pragma once

#include <functional>

#include "cli/session.hpp"
#include "methods/mutation/campaign.hpp"

// The parts of `mutate` that other commands share.
namespace deepassay::cli {

/// The project's, with the flags in their place. Throws InputError.
mutation::Settings campaign_settings(const Session& session, const MutateFlags& flags);

/// Runs once the result and the report are saved. It may add to the result that is printed, and
/// returns text to go with it.
using AfterCampaign = std::function<std::string(const mutation::Campaign&, Json&)>;

/// Runs the campaign or its dry run, reports it, and applies the gate.
Exit run_plan(const CommonFlags& common, const MutateFlags& flags, Session& session,
              mutation::Plan& plan, const AfterCampaign& after = {});

}  // namespace deepassay::cli
