// Both methods use three disjoint groups of instances (see InstanceRole). The campaign's say which
// mutants to aim at, the search's choose the inputs, and the confirmation's give the figures that
// are reported. Both throw InputError before any mutant is trained, and RunError later.
#pragma once

#include "methods/context.hpp"
#include "methods/mutation/settings.hpp"
#include "methods/strengthening/result.hpp"

namespace deepassay::strengthening {

/// Adds inputs to a set, for the mutants that it misses and the training set kills. `section` is
/// `strengthen:`, whose `pool` must name one of the project's sets.
StrengtheningResult strengthen(const Context& context, const Setting& section,
                               mutation::Settings settings);

/// Finds a small part of a set that keeps its kills and its diversity.
ReductionResult reduce(const Context& context, const Setting& section, mutation::Settings settings);

}  // namespace deepassay::strengthening
