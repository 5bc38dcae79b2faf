#pragma once

#include "core/files.hpp"

namespace deepassay::app {

/// An output folder may come without its record: from the first release, which kept none, or from
/// a copy that left out hidden files. This adopts its results and the files that belong to them,
/// which it knows by their names and their first bytes. Throws RunError.
void adopt_unrecorded_outputs(const Path& folder);

/// Returns whether no record names the file, and its first bytes are those of one of ours.
bool is_unrecorded_like(const Path& file, std::string_view start);

}  // namespace deepassay::app
