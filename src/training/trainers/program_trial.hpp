#pragma once

#include "training/trainers/trial_request.hpp"

namespace deepassay {

/// Throws TrialFailure, Interrupted or RunError.
Observation run_program_trial(const TrialRequest& request);

}  // namespace deepassay
