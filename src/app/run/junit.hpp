#pragma once

#include <string>

#include "app/gates/evidence.hpp"
#include "app/gates/gate.hpp"

namespace deepassay::app {

/// Writes gates, steps, checks and mutants as test cases. Only gates fail a run, so a surviving
/// mutant is a skipped case. `tested` says what the run was about.
std::string junit_xml(const gating::RunEvidence& run, const gating::Gates& gates,
                      const Names& tested);

}  // namespace deepassay::app
