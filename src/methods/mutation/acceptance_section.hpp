#pragma once

#include "methods/mutation/result.hpp"

namespace deepassay::mutation {

/// Adds the assertions of acceptance.json to a campaign's page, and how often they catch each
/// fault.
void add_acceptance_section(const MutationResult& result, report::Document& page);

}  // namespace deepassay::mutation
