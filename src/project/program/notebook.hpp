#pragma once

#include "core/files.hpp"
#include "core/json.hpp"

namespace deepassay {

/// Returns the code cells of a Jupyter notebook, as a list of {"number", "source"}. Cells of every
/// type are counted, from 1. Those with the tag "skip-execution" are left out. Throws InputError
/// unless it is a Python notebook of format 4 that has code, in at most 100 MB.
Json read_code_cells(const Path& notebook);

}  // namespace deepassay
