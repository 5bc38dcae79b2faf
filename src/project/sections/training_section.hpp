#pragma once

#include "data/task.hpp"
#include "formats/setting.hpp"
#include "importers/model_file.hpp"

namespace deepassay {

/// Reads the `training:` section, which overrides what a model file has `saved`. The loss has no
/// name if neither gives one. Throws InputError.
Recipe read_recipe(const Setting& training, const SavedTraining& saved);

/// Returns the loss to use where none is given.
std::string usual_loss(const Task& task);

/// Settles what depends on the model and the task: the default loss, whether outputs are logits,
/// and with that the threshold of a single output. Throws InputError.
void complete_recipe(const Setting& training, const Graph& graph, Task& task, Recipe& recipe,
                     Names& warnings);

}  // namespace deepassay
