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
  /// From its first write to one of these until its end, other jobs that write to one wait.
  std::vector<Path> shared;
  /// These are shared too, and the files that it replaces or removes there are put back at its end.
  std::vector<Path> restored;
  /// The file that such jobs lock, and the folder for the copies that are put back.
  Path lock;
  Path backups;
  /// If given, it gets the path of each file that is read without having been written, and a zero
  /// byte after each.
  Path read_log;
};

/// Compares only the names, and does not follow links.
inline bool is_within(const Path& path, const Path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace deepassay
