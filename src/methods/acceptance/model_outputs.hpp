// Gives a project's test inputs to a model that is not the project's own.
#pragma once

#include "engine/device.hpp"
#include "project/project.hpp"

namespace deepassay::acceptance {

/// Throws InputError if the file cannot be read, or takes other inputs than the test set has.
ImportedModel load_for(ModelRequest request, const Subject& subject);

/// Runs the model on the preprocessed test set.
Array outputs_of(const ImportedModel& model, const Subject& subject, const engine::Device& device,
                 int workers);

/// Returns an npz archive of the preprocessed test inputs, "x0" and so on, for a model in Python.
std::string archive_of_inputs(const Subject& subject);

}  // namespace deepassay::acceptance
