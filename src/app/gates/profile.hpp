// A campaign that is cheap enough for every pull request. docs/ci.md describes it.
#pragma once

#include "project/project.hpp"
#include "training/store/store.hpp"

namespace deepassay::gating {

/// Of the section `pull_request:`. Throws InputError.
void check_profile_keys(const Setting& section);

/// The project file with the profile's campaign in place of its own, and the profile's gates added.
Setting with_profile_campaign(Setting file);

/// Samples the data, and puts a frozen backbone's features in place of the inputs. The project's
/// stored sets then no longer match its subject. Returns sentences on what was done.
Names cheapen(Project& project, Store& store, const engine::Device& device, int workers);

}  // namespace deepassay::gating
