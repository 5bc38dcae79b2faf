#pragma once

#include <cstdint>

#include "core/files.hpp"
#include "core/text.hpp"

namespace deepassay::fetching {

/// What an archive's top folder holds: the data files, or SET/neg and SET/pos with a file for each
/// review, which become SET.csv.
enum class ArchiveLayout : std::uint8_t { files, reviews };

/// Writes the data of a .tar.gz file beside it, and returns their names. Throws RunError, or
/// InputError if another file is in the way.
Names unpack(const Path& archive, ArchiveLayout layout);

}  // namespace deepassay::fetching
