#pragma once

#include <functional>

#include "cli/commands.hpp"
#include "training/runners/slurm/supervisor.hpp"

// Where a command's work is done: here, or through Slurm.
namespace deepassay::cli {

/// Shared by all copies of one command line's flags.
class Placement {
 public:
  /// Started at its first use, when the flags have their final project and store.
  cluster::Supervisor& supervisor(const CommonFlags& flags);

  /// Runs the command, and records its end with the supervisor if it got one.
  Exit see_through(const CommonFlags& flags, const std::function<Exit()>& command);

 private:
  Exit report_detached(const CommonFlags& flags) const;

  std::optional<cluster::Supervisor> supervisor_;
  bool is_configured_ = false;
};

/// Runs the command line as one of Slurm's tasks, and passes on what it prints and returns.
Exit run_as_task(const CommonFlags& common);

/// Trains a campaign's instances in many tasks, for a later command to find in the store.
void train_ahead(const CommonFlags& common, const MutateFlags& campaign, bool is_plain);

/// Does that, and then runs the command line as one task.
Exit run_as_task_after(const CommonFlags& common, const MutateFlags& campaign, bool is_plain);

}  // namespace deepassay::cli
