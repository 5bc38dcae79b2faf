#pragma once

#include "project/project.hpp"

// These functions check whether retraining a model file repeats that model's own training.
namespace deepassay {

/// Returns the parts of the model's training that the project neither settles nor leaves out. The
/// graph's starting point must be set. Throws InputError.
std::vector<Omission> unsettled_omissions(const Project& project);

/// Throws InputError, naming the key that settles it, unless the model may be retrained.
void require_retrainable(const Project& project);

/// Returns whether the model may be retrained, and adds what the project leaves out to the model
/// file's `retrained_as`. A refusal is an InputError if the purpose is training, else a warning.
bool settle_retraining(Project& project, Purpose purpose);

}  // namespace deepassay
