#pragma once

#include "core/files.hpp"

// A study cannot tell from a project which modules, files and environment variables its program or
// extensions will read. So such a run lists them, and is repeated when one has changed.
namespace deepassay::study {

/// A study passes this flag to ask a run for its list of inputs.
inline constexpr const char* list_inputs_flag = "--list-inputs";

/// Lists what this process has read. The file holds checksums, and never a variable's value.
void write_input_list(const Path& file);

/// Returns false also if the list is missing or damaged.
bool are_listed_inputs_unchanged(const Path& file);

}  // namespace deepassay::study
