#pragma once

#include <string>

#include "core/files.hpp"

namespace deepassay::fetching {

/// Leaves the file with this SHA-256 at `target`, and returns whether it had to be fetched. It
/// continues the hidden partial file that an earlier attempt left beside `target`. Throws RunError,
/// Interrupted, or InputError if another file is in its place.
bool download(const std::string& url, const std::string& sha256, const Path& target);

}  // namespace deepassay::fetching
