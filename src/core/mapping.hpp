#pragma once

#include "core/bytes.hpp"
#include "core/files.hpp"

namespace deepassay {

/// Smaller files are read, so that they may be rewritten while a campaign runs.
inline constexpr std::size_t least_mapped_bytes = std::size_t{16} << 20U;

/// Returns the whole file, memory-mapped if it is large. Throws InputError if it is unreadable.
Bytes map_file(const Path& path);

/// Maps a file that is only ever replaced whole, so it is no input and is not watched for changes.
/// Throws InputError if it is empty or unreadable.
Bytes map_own_file(const Path& path);

/// Throws RunError if a file that is still mapped has been written to, since what was computed from
/// it would be stored under the old content's key.
void require_mapped_files_unchanged();

}  // namespace deepassay
