#pragma once

#include "core/files.hpp"

namespace deepassay {

/// Holds an exclusive lock between processes until it is destroyed or the process dies. On a file
/// system without locks it does nothing.
class FileLock {
 public:
  /// Creates the lock file, and waits for the lock. Throws RunError or Interrupted.
  explicit FileLock(const Path& path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  int file_ = -1;
};

}  // namespace deepassay
