#pragma once

#include <memory>

#include "core/process/temporary_folder.hpp"
#include "project/program/program.hpp"

namespace deepassay {

class ForkServer;

/// The two folders in which jobs run one after another, and the warm process that forks them.
///
/// The folders are emptied between jobs but keep their paths. So one write policy fits all jobs,
/// and a library that noted the working or temporary folder at its import is still right.
struct Slot {
  /// Returns an empty slot, with a warm process for this program if such a one is idle. Throws
  /// RunError or filesystem_error if the folders cannot be created.
  static std::unique_ptr<Slot> take(const Program& program);
  /// Keeps the slot for the next job if it has a warm process, and else removes it.
  static void give_back(std::unique_ptr<Slot> slot) noexcept;

  explicit Slot(const Program& program);
  ~Slot();
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  /// Identifies the program whose jobs may run here.
  std::string owner;
  Path folder;
  /// It is outside `folder`, because Unix sockets need short paths.
  TemporaryFolder temporary;
  std::unique_ptr<ForkServer> server;
};

}  // namespace deepassay
