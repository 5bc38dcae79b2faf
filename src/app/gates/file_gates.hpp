// Verdicts on a model file's own weights, from the field `model_file` of a result.
#pragma once

#include "core/json.hpp"

namespace deepassay::gating {

/// The run's `model_file` if gates judge it, or else null.
Json tested_file(const Json& run);

/// The gate `model_file`. With `allows_weak`, the file need not beat a constant guess.
Json model_file_gate(const Json& file, bool allows_weak);

/// The file's part of the gate `metric`.
Json file_bound_gate(const Json& file, double bound);

/// What a baseline keeps of the file; null if it has no test score.
Json file_for_baseline(const Json& file);

/// The file's part of the gate `baseline_metric`. `file` is as a baseline keeps it.
Json file_baseline_gate(const Json& baseline, const Json& file);

/// One gate, named as the second, that holds if both do.
Json both_gates(const Json& on_file, Json on_originals);

}  // namespace deepassay::gating
