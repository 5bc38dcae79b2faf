#pragma once

#include <algorithm>
#include <vector>

#include "core/files.hpp"

namespace deepassay {

/// Where a process and its descendants may write. The first list that holds a path decides. Without
/// any folder of its own, it may write anywhere.
struct WritePolicy {
  /// Folders that no other job writes to.
  std::vector<Path> own;
  /// A job locks all of these at its first write to one, so other writers wait until it ends.
  std::vector<Path> shared;
  /// These are shared too, and files that a job replaces or removes there are restored at its end.
  std::vector<Path> restored;
  /// Jobs lock this file to write to shared paths, and keep the copies to restore in `backups`.
  Path lock;
  Path backups;
  /// If given, this file lists each file that was read without having been written. A zero byte
  /// ends each path.
  Path read_log;
  /// A job that creates this file lives on to answer requests. It gives up the lock, and its files
  /// are restored, as if it had ended.
  Path serving_marker;
};

/// Compares only the names, and does not follow links.
inline bool is_within(const Path& path, const Path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace deepassay
