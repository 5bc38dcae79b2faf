#pragma once

#include "methods/mutation/settings.hpp"
#include "methods/strengthening/workplace.hpp"

namespace deepassay::improve {

/// Of the section `strengthen:`. Throws InputError for an unknown key.
void check_strengthen_keys(const Setting& section);

/// The project file with the section's `pool` among its sets, if that names a file. The section
/// then names that set.
Setting with_pool(Setting file);

// These two run the campaign first, and return the JSON of docs/results.md. They throw InputError
// before any training, and RunError.

/// Adds inputs to a set, for the mutants that it misses and the training set kills.
Json strengthen(const Workplace& place, mutation::Settings settings);

/// Finds a small part of a set that keeps its kills and its diversity.
Json reduce(const Workplace& place, mutation::Settings settings);

}  // namespace deepassay::improve
