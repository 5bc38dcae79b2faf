#pragma once

#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"

// These functions find the files of images and clips. Links are followed, and hidden files are left
// out. They throw InputError if a folder cannot be read.
namespace deepassay {

/// Returns the names of a folder's own folders, sorted.
Names subfolders(const Path& folder);

/// Returns the images and clips in a folder and below it, sorted, but for those whose names or
/// endings are `ignored`. Warns of any other file.
std::vector<Path> list_media(const Path& folder, Names& warnings, const Names& ignored = {});

/// Returns the files that a table names, in `folder` or below it. Names all that are missing.
std::vector<Path> find_named_files(const Path& folder, const Names& names);

}  // namespace deepassay
