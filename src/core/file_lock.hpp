#pragma once

#include "core/files.hpp"

namespace deepassay {

/// Keeps other processes from taking the same lock while it lives, or until this one dies. On a
/// file system without locks it does nothing.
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
