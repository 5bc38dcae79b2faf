#pragma once

#include "training/runners/slurm/supervisor.hpp"

namespace deepassay::cluster {

/// A shell script that ends with one of our exit statuses.
struct ShellTask {
  /// Tasks with the same key do the same work.
  std::string key;
  Path script;
};

/// The shell tasks of a store that are in Slurm's queue at one moment.
class QueuedShellTasks {
 public:
  explicit QueuedShellTasks(const Supervisor& supervisor);

  /// Returns whether a queued task has this script but another key, so their files would mix.
  bool has_other_work_for(const ShellTask& task) const;

 private:
  std::map<Path, std::string> keys_;
};

/// Runs each script as a Slurm task, and resubmits lost ones. Returns for each why it was given up,
/// or an empty text if it ended by itself.
Names run_shell_tasks(Supervisor& supervisor, const std::string& stage,
                      std::span<const ShellTask> scripts);

std::string name_of(const ShellTask& task);

/// Returns the names of the shell tasks that this run has submitted so far.
std::set<std::string> submitted_shell_tasks(const Supervisor& supervisor);

}  // namespace deepassay::cluster
