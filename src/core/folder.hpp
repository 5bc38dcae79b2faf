#pragma once

#include <string_view>
#include <vector>

#include "core/files.hpp"

namespace deepassay {

/// Compares the numbers in two names by their value, so that model_2 comes before model_10.
bool naturally_before(std::string_view left, std::string_view right);

/// Lists a folder in natural order, without hidden files. Throws InputError if it is unreadable.
std::vector<Path> list_folder(const Path& folder);

/// Returns `name` with everything that could lead out of a folder replaced.
std::string as_file_name(std::string name);

}  // namespace deepassay
