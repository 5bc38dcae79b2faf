// Tests whether a campaign is worse than an earlier one by more than a change of seeds explains.
#pragma once

#include "app/gates/baseline.hpp"
#include "app/gates/gate.hpp"

namespace deepassay::gating {

/// Returns the gates `baseline_metric` and `baseline_k_score`. If the campaigns are too unlike to
/// be compared, it returns the one gate `baseline`, without an answer.
Gates compare_campaigns(const Baseline& before, const Baseline& after);

/// Returns the model file's part of the gate `baseline_metric`.
Gate file_baseline_gate(const Baseline& baseline, const BaselineFile& file);

}  // namespace deepassay::gating
