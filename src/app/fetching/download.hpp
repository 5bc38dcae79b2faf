#pragma once

#include <string>

#include "core/files.hpp"

namespace deepassay::fetching {

/// Leaves the file with this SHA-256 at `target`, and returns whether it had to be fetched. What an
/// earlier try left in TARGET.part is continued. Throws RunError, or InputError if another file is
/// in its place.
bool download(const std::string& url, const std::string& sha256, const Path& target);

}  // namespace deepassay::fetching
