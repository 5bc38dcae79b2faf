#pragma once

#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"

// These functions find the files of images and clips. Links are followed, and hidden files are left
// out. They throw InputError if a folder cannot be read.
namespace deepassay {

/// Returns the names of a folder's own folders, sorted.
Names subfolders(const Path& folder);

/// Returns the PNG, JPEG and WAV files in a folder and below it, sorted. Refuses images and clips
/// of other formats unless their endings are `ignored`, and warns of any other file.
std::vector<Path> list_media(const Path& folder, Names& warnings, const Names& ignored = {});

}  // namespace deepassay
