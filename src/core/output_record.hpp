#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/file_lock.hpp"
#include "core/files.hpp"

namespace deepassay {

/// The names and checksums of the files that we wrote in a folder and below it. It lies in that
/// folder and holds no absolute path or time, so it stays true when the folder is copied or cached.
class OutputRecord {
 public:
  /// Writes nothing yet. Here and below, paths are absolute and have no links to folders.
  explicit OutputRecord(Path folder);

  bool exists() const;
  /// Held while a file and its entry change. Throws RunError.
  FileLock lock() const { return FileLock(own_folder_ / "lock"); }

  /// Whether we ever wrote a file there, and whether it is that file still.
  bool names(const Path& file) const;
  bool matches(const Path& file) const;

  /// Under the lock, and before the file appears, so that a kill between the two does no harm.
  /// Throws RunError.
  void add(const Path& file, std::string_view content) const;
  void add(const Path& file) const;
  /// Drops the entries of files that are gone or were written again. Under the lock.
  void compact() const;

  /// Where a file is kept out of sight, on the shelf of that name.
  Path shelved(std::string_view shelf, const Path& file) const;

 private:
  Path entries_file() const { return own_folder_ / "checksums"; }
  std::vector<std::string> digests_of(const Path& file) const;
  std::string entry(const Path& file, std::string_view digest) const;
  void append(const std::string& entry) const;

  Path folder_;
  Path own_folder_;
};

}  // namespace deepassay
