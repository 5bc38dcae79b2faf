#pragma once

#include "project/program/slot.hpp"

namespace deepassay {

/// A job's own folder, whose content is removed with this object. It holds a mirror of the file
/// system in which the program's folder has copies of its small files, and links stand for all
/// else.
class Workspace {
 public:
  /// Throws RunError if the folder cannot be created in the store.
  Workspace(const Program& program, std::string name);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  const std::string& name() const { return name_; }
  /// The files that we and the program hand to each other lie here.
  const Path& folder() const { return slot_->folder; }
  Slot& slot() const { return *slot_; }
  /// Returns where an absolute path of the user's lies in the mirror.
  Path mirrored(const Path& path) const {
    return folder() / "root" / path.lexically_normal().relative_path();
  }

  /// Makes the program read `content` when it opens the file `path`.
  void replace(const Path& path, const Path& content) const;

 private:
  std::string name_;
  std::unique_ptr<Slot> slot_;
};

}  // namespace deepassay
