#pragma once

#include "core/files.hpp"
#include "core/json.hpp"
#include "data/view.hpp"
#include "project/subject.hpp"

namespace deepassay {

/// Does what write_selection() does, for rows that an operator in Python has made. Each stands in
/// the place of one of the script's own rows. The selection has "inputs" only if any were changed,
/// so that an operator on the labels leaves the script's loading and augmentation as they are.
Json write_changed_selection(const DataView& changed, const Subject& subject, const Path& folder);

}  // namespace deepassay
