// A command's work is done either on this machine or through Slurm.
#pragma once

#include "methods/method.hpp"

namespace deepassay::app {

/// Runs the command, publishes its result, and records the outcome in any Slurm run it is part of.
Exit see_through(const Command& command, Context& context);

/// Trains the instances that the command needs, runs the command line as one Slurm task, and
/// forwards that task's output and exit status.
Exit run_as_one_task(const Command& command, Context& context);

/// What a command prints when it has left its run to Slurm.
ResultKind detached_kind();

}  // namespace deepassay::app
