#pragma once

#include "formats/setting.hpp"
#include "importers/model_file.hpp"

// The parts of a recipe that project files and model files write alike. Readers throw InputError.
namespace deepassay {

/// A name, or {name: NAME, SETTING: NUMBER, ...}.
Optimizer read_optimizer(const Setting& setting);
Json describe_optimizer(const Optimizer& optimizer);

/// From the one of clipnorm, global_clipnorm and clipvalue that `training` has.
Clipping read_clipping(const Setting& training);

/// The keys `loss_weight`, `loss_reduction` and `loss_before_activation`, where they are set.
void read_loss_options(const Setting& training, Loss& loss);
Json describe_loss_options(const Loss& loss);

/// What our model format keeps of a training, under the keys of a project file.
SavedTraining read_saved_training(const Setting& setting);
Json describe_saved_training(const SavedTraining& training);

}  // namespace deepassay
