#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/files.hpp"
#include "core/text.hpp"

// Every file outside the store is written and removed through these functions. A file is ours while
// it has the content that we gave it. One that is not ours, or that is an input (see
// input_files.hpp), is never replaced or removed.
namespace deepassay {

/// Makes the files below `folder` share one record. Others are recorded in their own folders.
void set_output_folder(const Path& folder);

/// Returns whether writing loses nothing: the file is missing, empty, or ours and not an input.
bool is_replaceable(const Path& path);

/// Throws InputError, saying why, unless the file is replaceable. Call it before making the file.
void require_replaceable(const Path& path);

/// Writes the file atomically, and makes missing folders. Throws InputError if the file is not
/// replaceable and has other content, and RunError if the write fails.
void write_output(const Path& path, std::string_view content);

/// Writes all the files, or none of them if one is refused.
void write_outputs(const std::map<Path, std::string>& files);

/// Removes the file if it is replaceable. Throws RunError if the removal fails.
void remove_output(const Path& path);

/// Returns `stem` with "-again" appended until the files with all these endings are replaceable.
Path free_stem(Path stem, const Names& endings);

/// Returns whether we once wrote a file there, whatever it holds now.
bool was_output(const Path& path);

/// Moves a file of ours to a hidden folder until it is put back or rewritten, and returns whether
/// it did. Inputs and other people's files stay. Throws RunError if the move fails.
bool set_aside(const Path& path);

/// Restores a file that was set aside and is still missing. Throws RunError if the move fails.
void put_back(const Path& path);

/// Adopts a file that no record names as ours, and keeps a copy of it, since nothing shows whether
/// it was edited. Throws RunError if the copy or the record cannot be written.
void adopt_output(const Path& path);

}  // namespace deepassay
