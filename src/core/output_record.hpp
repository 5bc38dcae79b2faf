#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/file_lock.hpp"
#include "core/files.hpp"

namespace deepassay {

// Invariants. The record is an append-only file of entries "\0DIGEST NAME\0", which only compact()
// replaces, by renaming. A writer holds the lock and appends the entry before the file appears, so
// a process that is killed at any point leaves no file of ours unrecorded. A name may therefore
// have several digests, and the file is ours if it has any of them. Readers take no lock: they
// ignore an entry that is not closed yet, and start again when the end of what they read earlier
// has changed, which shows a compaction. An entry that is lost only makes us refuse to replace a
// file; it never costs the user one.

/// The names and checksums of the files that we wrote in a folder and below it. It lies in that
/// folder and holds no absolute path or time, so it stays true when the folder is copied or cached.
class OutputRecord {
 public:
  /// Writes nothing yet. Here and below, paths are absolute and have no links to folders.
  explicit OutputRecord(Path folder);

  bool exists() const;
  /// Takes the lock that must be held while a file and its entry change.
  FileLock lock() const { return FileLock(own_folder_ / "lock"); }

  /// These tell whether we ever wrote a file at this path, and whether it is still that file.
  bool names(const Path& file) const;
  bool matches(const Path& file) const;

  /// Call this under the lock, before the file appears. Throws RunError if the append fails.
  void add(const Path& file, std::string_view content) const;
  void add(const Path& file) const;
  /// Drops the entries of files that are gone or were written again. The caller holds the lock.
  void compact() const;

  /// Returns the place of a file in the hidden subfolder `shelf`, where displaced files are kept.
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
