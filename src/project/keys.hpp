// The keys of the project file's core sections. The readers refuse any other key, and the reference
// lists these. Each method declares the keys of its own section.
#pragma once

#include <string_view>
#include <vector>

#include "project/options.hpp"

namespace deepassay {

/// Returns all sections. The first has the empty path, and holds the keys at the top of the file
/// that project/ reads.
const std::vector<SectionKeys>& project_keys();

/// Returns the keys of one of those sections, such as "training.sampler".
const Options& keys_of(std::string_view path);

}  // namespace deepassay
