#pragma once

#include "formats/setting.hpp"
#include "model/layer.hpp"

namespace deepassay {

/// Checks the value of a layer's field, from a project file or a model file, and gives it in the
/// one form that layers hold. Throws InputError.
Json read_field(const LayerType& type, const Field& field, const Setting& setting);

/// Reads a regulariser, which may have `reduction: sum`. Throws InputError.
ActivityPenalty read_activity_penalty(Setting setting);

}  // namespace deepassay
