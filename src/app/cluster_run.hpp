// A command's work is done either on this machine or through Slurm.
#pragma once

#include "methods/method.hpp"

namespace deepassay::app {

/// Runs the command, publishes its result, and tells the Slurm run, if there is one, how it ended.
Exit see_through(const Command& command, Context& context);

/// Trains ahead what the command needs, runs the command line as one of Slurm's tasks, and passes
/// on what that prints and returns.
Exit run_as_one_task(const Command& command, Context& context);

/// What a command prints when it has left its run to Slurm.
ResultKind detached_kind();

}  // namespace deepassay::app
