#pragma once

#include "training/trainers/trial_request.hpp"

namespace deepassay {

Observation run_engine_trial(const TrialRequest& request, const engine::Device& device);

}  // namespace deepassay
