#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"

// These functions track the input files, so that no output replaces one and none changes unnoticed.
namespace deepassay {

/// What the file system says of a file, without reading it.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified_nanoseconds = 0;
  std::int64_t changed_nanoseconds = 0;

  /// Returns nothing if the file is missing.
  static std::optional<FileStamp> of(const Path& path);
  bool operator==(const FileStamp&) const = default;
};

/// From now on, every file that read_file() or map_file() opens counts as an input.
void watch_input_files();

/// Stops counting reads in a folder of our own working files, which come and go.
void ignore_reads_in(const Path& folder);

/// Records a read by read_file() or map_file(). The stamp is from before the read, and a mapped
/// file has no `content`. Throws RunError if this command has read another version of the file.
void note_read(const Path& path, const std::optional<FileStamp>& stamp,
               std::optional<std::string_view> content);

/// Records the data files found in a folder. Throws RunError if an earlier listing differed.
void note_listing(const Path& folder, std::span<const Path> files);

/// Records an environment variable on which a result depends.
void note_variable(const std::string& name);

std::vector<Path> files_read();
std::vector<std::string> noted_variables();

/// Forgets the read of a file of our own, which this or another command may write again.
void forget_read(const Path& path);

/// Lets people edit a file, such as the project file, while a command runs. An edit is then an
/// error only if the command has read both versions.
void allow_edits(const Path& path);

/// Counts a file, or all files in a folder, as an input, even if this command does not read it.
void protect_input(const Path& path);

/// Lets an output replace this input, because the user has asked for just that.
void release_input(const Path& path);

/// Returns whether the file is an input, under this name or through any link.
bool is_input(const Path& path);

/// Throws RunError if an input no longer has the content that was read. It asks the file system
/// about each one, so call it for each result or run of a program, and not in an inner loop.
void require_inputs_unchanged();

}  // namespace deepassay
