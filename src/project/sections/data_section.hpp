#pragma once

#include <vector>

#include "data/sources/media.hpp"

namespace deepassay {

/// Reads the `data:` section's files: "train", "test", then the others. Throws InputError for a key
/// that is not valid or a file that cannot be read.
std::vector<RawSet> read_sets(const Setting& data, const Path& folder, Names& warnings,
                              MediaReading media = {});

}  // namespace deepassay
