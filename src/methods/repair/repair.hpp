// Fine-tuning on failures, after DeepAtash (Zohdinasab, Riccio and Tonella, ISSTA 2023).
//
// Where it can, the repair goes on in rounds: it searches for the latest model's failures from the
// training inputs, and fine-tunes on all that it has found.
//
// No figure comes from an input that the repair learned from. The failures are split by their
// seeds, the test set loses the seeds of the learned ones, and the blamed layers are found from the
// learned ones alone. A control gets the same fine-tuning without any failure.
#pragma once

#include "methods/context.hpp"
#include "methods/repair/failures.hpp"
#include "methods/repair/result.hpp"
#include "methods/repair/settings.hpp"

namespace deepassay::repair {

struct RepairedModel {
  std::shared_ptr<const Model> model;
  /// The result is complete except for the path of the saved model.
  RepairResult result;
};

/// Repairs the model that the project studies. `given` may be empty. Throws InputError if the
/// failures or settings are unusable, and RunError if fine-tuning fails.
RepairedModel repair_model(const Context& context, const RepairSettings& settings,
                           const FailureSet& given);

}  // namespace deepassay::repair
