#pragma once

#include <sys/types.h>

#include <memory>

#include "core/process/process.hpp"

namespace deepassay {

/// Our handle on a guard process and on the program below it. Destroying it ends both, and all
/// that descends from them.
class Guard {
 public:
  /// The program's standard input is the descriptor `input`, or empty if that is -1. Throws
  /// RunError if no process can be started.
  explicit Guard(const Process& process, int input = -1);
  ~Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  struct Outcome {
    Ending ending;
    /// It passed a limit, and runs until the guard is destroyed.
    bool still_runs = false;
  };
  /// Waits until a status arrives on the socket `source`, or a limit of `process` is passed. Throws
  /// Interrupted on a stop request.
  Outcome await(const Process& process, int source) const;
  /// The program's own status arrives on this socket.
  int socket() const { return socket_; }

  /// Ends a job while the program stays: kills the processes that lost their parent, restores files
  /// and releases the write lock. Returns false if the program has ended.
  bool clean_up() const;

  class WaitTime;

 private:
  std::unique_ptr<WaitTime> waiting_;
  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace deepassay
