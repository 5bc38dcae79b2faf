#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace deepassay {

using Path = std::filesystem::path;

/// Returns the whole file. Throws InputError if it cannot be read or is longer than `max_bytes`.
std::string read_file(const Path& path, std::size_t max_bytes);

/// Throws InputError, naming `flag`, if a file stands where this folder or one above it would be.
void require_folder(const Path& path, std::string_view flag);

/// Writes a temporary file in `scratch` (by default beside `path`) and renames it, so that readers
/// see the old content or all of the new. Makes missing folders. Throws RunError if a write fails.
void write_atomically(const Path& path, std::string_view content, const Path& scratch = {});

}  // namespace deepassay
