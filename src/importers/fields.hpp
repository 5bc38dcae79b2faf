#pragma once

#include "formats/setting.hpp"
#include "model/layer.hpp"

namespace deepassay {

/// Returns a layer's field, from a project file or a model file, in its canonical form. Throws
/// InputError if the value is not valid for the field.
Json read_field(const LayerType& type, const Field& field, const Setting& setting);

/// Reads a regulariser, which may have `reduction: sum`. Throws InputError if it is malformed.
ActivityPenalty read_activity_penalty(Setting setting);

}  // namespace deepassay
