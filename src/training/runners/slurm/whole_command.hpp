#pragma once

#include <ostream>

#include "training/runners/slurm/supervisor.hpp"

namespace deepassay::cluster {

struct CommandResult {
  int exit_status = 0;
  std::string output;
};

/// Runs the supervised command line itself as one task, and again if that is lost. What it says
/// meanwhile goes to `log`. A result is taken only from a task with the same `key`.
CommandResult run_as_one_task(Supervisor& supervisor, const std::string& key, std::ostream& log);

}  // namespace deepassay::cluster
