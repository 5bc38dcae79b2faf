// These gates judge a model file's own weights, not the retrained originals.
#pragma once

#include "app/gates/gate.hpp"
#include "methods/mutation/file_score.hpp"

namespace deepassay::gating {

/// Judges the gate `model_file`. With `allows_weak`, the file need not beat a constant guess.
Gate model_file_gate(const mutation::FileScore& file, bool allows_weak);

/// Returns the model file's part of the gate `metric`.
Gate file_bound_gate(const mutation::FileScore& file, double bound);

}  // namespace deepassay::gating
