// Where a command's work is done: here, or through Slurm.
#pragma once

#include "methods/method.hpp"

namespace deepassay::app {

/// Runs the command, publishes its result, and tells the Slurm run, if there is one, how it ended.
Exit see_through(const Command& command, Context& context);

}  // namespace deepassay::app
