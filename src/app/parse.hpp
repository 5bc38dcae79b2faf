// Turns a command line into Arguments, by the options that the commands declare.
#pragma once

#include "project/options.hpp"

namespace deepassay::app {

/// Throws InputError, also for a command line that only prints help.
Arguments parse_command_line(const Names& words);

}  // namespace deepassay::app
