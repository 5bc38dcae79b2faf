#pragma once

#include "methods/mutation/result.hpp"

namespace deepassay::mutation {

/// The sentences under the table of scores: on the weak set, the control, the further criteria,
/// kills that are not monotone, and mutants without a verdict.
Names campaign_notes(const MutationResult& result);

}  // namespace deepassay::mutation
