// A campaign that is cheap enough for every pull request. docs/reference/run.md describes it.
#pragma once

#include "methods/context.hpp"

namespace deepassay::mutation {

/// The keys of the section `pull_request:`.
Options profile_keys();

/// Throws InputError if `pull_request:` is invalid. Its gates and campaign are checked elsewhere.
void check_profile(const Setting& section);

/// The project file with the profile's campaign in place of its own, and the profile's gates added.
Setting with_profile_campaign(Setting file);

/// Opens the project with that campaign, samples its data, and puts a frozen backbone's features in
/// place of the inputs. The project's stored sets then no longer match its subject.
void open_for_pull_request(Context& context, Purpose purpose);

}  // namespace deepassay::mutation
