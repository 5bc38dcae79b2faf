#pragma once

#include "formats/setting.hpp"
#include "importers/model_file.hpp"
#include "model/vocabulary.hpp"

// The parts of a recipe that project files and model files write alike. Readers throw InputError.
namespace deepassay {

/// These list the keys that every optimiser takes, and those of its `groups` and its `ema`.
std::vector<Term> optimizer_keys();
std::vector<Term> parameter_group_keys();
std::vector<Term> weight_average_keys();

/// Reads an optimiser, given as a name or as {name: NAME, SETTING: NUMBER, ...}.
Optimizer read_optimizer(const Setting& setting);
Json describe_optimizer(const Optimizer& optimizer);

/// Reads whichever of clipnorm, global_clipnorm and clipvalue `training` has.
Clipping read_clipping(const Setting& training);

/// Reads the keys `loss_weight`, `loss_reduction` and `loss_before_activation`, if they are set.
void read_loss_options(const Setting& training, Loss& loss);
Json describe_loss_options(const Loss& loss);

/// Reads the training settings that our model format saves, under the keys of a project file.
SavedTraining read_saved_training(const Setting& setting);
Json describe_saved_training(const SavedTraining& training);

}  // namespace deepassay
