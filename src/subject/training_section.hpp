#pragma once

#include "data/task.hpp"
#include "formats/setting.hpp"
#include "model/graph.hpp"
#include "model/recipe.hpp"

namespace deepassay {

/// Reads the `training:` section. The loss has no name if it gives none. Throws InputError.
Recipe read_recipe(const Setting& training);

/// Settles what depends on the model and the task: the default loss, whether outputs are logits,
/// and with that the threshold of a single output. Throws InputError.
void complete_recipe(const Setting& training, const Graph& graph, Task& task, Recipe& recipe);

}  // namespace deepassay
