// Judges a run. A pass needs evidence: a gate whose step gave no result has no answer, and neither
// has a run with an unfinished step, or one in which nothing gave a verdict.
#pragma once

#include "app/gates/baseline.hpp"
#include "app/gates/evidence.hpp"
#include "app/gates/gate.hpp"
#include "app/gates/settings.hpp"

namespace deepassay::gating {

Gates judge_gates(const GateSettings& settings, const RunEvidence& run,
                  const std::optional<Baseline>& baseline);

}  // namespace deepassay::gating
