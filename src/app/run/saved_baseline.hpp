#pragma once

#include "app/gates/baseline.hpp"

namespace deepassay::app {

/// Reads a baseline.json, or makes a baseline of a mutation.json or run.json. Throws InputError if
/// the file is damaged or holds no finished campaign.
gating::Baseline read_baseline(const Path& path);

/// Returns the file that holds the last campaign in an output folder. That is the result of `run`
/// if the campaign was part of one, since only that has scored the model file. Throws InputError
/// if the campaign is older than a run that had none and did not pass.
Path last_campaign(const Path& folder);

}  // namespace deepassay::app
