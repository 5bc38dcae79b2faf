#pragma once

#include "core/files.hpp"

namespace deepassay {

/// A new folder among the system's temporary ones, which is removed with this object.
class TemporaryFolder {
 public:
  /// Throws RunError if the folder cannot be created.
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace deepassay
