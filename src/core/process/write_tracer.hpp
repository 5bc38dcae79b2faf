#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "core/process/write_policy.hpp"

namespace deepassay {

/// Holds a process and its descendants to a WritePolicy, in any language and on kernels without
/// Landlock. A seccomp filter stops them before each system call that changes a file, and the
/// process that owns this object looks at the call's paths through ptrace.
///
/// It protects the user's files from a mutant's mistakes, and is no sandbox for hostile code:
/// another thread could change a path between our look and the call. It keeps these invariants:
/// - A path is judged as the kernel would reach it, with links resolved. A call that is refused
///   fails with EACCES and changes nothing.
/// - Before a job first changes an existing file in a shared folder, it takes the policy's lock
///   and holds it until it ends. Jobs thus never see each other's half-written files.
/// - In a restored folder, each file is copied before its first change, or the call is refused.
/// - If the tracer dies, the kernel kills all that it traces, so nothing runs unwatched.
class WriteTracer {
 public:
  /// `wait` pauses briefly while another job holds the write lock, and returns false to give up.
  WriteTracer(WritePolicy policy, std::function<bool()> wait);

  /// Tracing is forbidden in some containers, and under a debugger that follows forks.
  static bool is_available();

  /// Starts to trace a child, which must then call stop_at_writes().
  static bool attach(pid_t child);
  static bool stop_at_writes(bool also_at_reads);

  /// Resumes a traced thread for which waitpid returned `status`.
  void resume(pid_t thread, int status);

  /// Restores files and releases the lock. Call this when no process of the job is left.
  void end_job();

  /// What a system call would do to one path.
  enum class FileChange : std::uint8_t { nothing, create_new, overwrite, replace, remove };

 private:
  bool allows_call(pid_t thread);
  bool allows(const Path& path, FileChange change);
  void note_use(const Path& path, bool is_read);
  bool take_turn();
  bool back_up(const Path& path);

  WritePolicy policy_;
  std::function<bool()> wait_;
  int lock_ = -1;
  /// Maps each changed file to its backup, or to nothing if the job created the file.
  std::map<Path, std::optional<Path>> backups_;
  /// The files that were read or written so far.
  std::set<Path> used_;
};

}  // namespace deepassay
