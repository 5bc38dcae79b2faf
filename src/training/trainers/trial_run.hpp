// A trainer's work for a Job that is a metamorphic trial.
#pragma once

#include "training/job.hpp"
#include "training/store/store.hpp"

namespace deepassay {

/// Returns the instance with its observation, if the store has it.
std::optional<Instance> recall_trial(const Job& job, Store& store);

/// Runs the trial and stores its observation. A program that fails gives a crashed instance, which
/// is not stored. Throws Interrupted or RunError.
Instance complete_trial(const Job& job, Store& store, const engine::Device& device);

}  // namespace deepassay
