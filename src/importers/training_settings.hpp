#pragma once

#include "formats/setting.hpp"
#include "model/recipe.hpp"

// The parts of a recipe that project files and model files write alike. Readers throw InputError.
namespace deepassay {

/// A name, or {name: NAME, SETTING: NUMBER, ...}.
Optimizer read_optimizer(const Setting& setting);
Json describe_optimizer(const Optimizer& optimizer);

/// From the one of clipnorm, global_clipnorm and clipvalue that `training` has.
Clipping read_clipping(const Setting& training);

}  // namespace deepassay
