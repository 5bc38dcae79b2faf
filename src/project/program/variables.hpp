#pragma once

#include <string>

#include "core/text.hpp"

// The environment variables on which a program's results may depend.
namespace deepassay {

/// Lists the variables that are set in our environment.
Names variable_names();

/// Returns whether a variable describes the terminal, the login, the machine or the CI job, so that
/// it counts only for a program that asks for it by name.
bool is_incidental(const std::string& name);

/// Lists the variables that Slurm sets for our task, which a script must not take for its own.
Names withheld_variables();

/// Identifies the values that a program would see, without holding them. It is empty if none is
/// set.
std::string digest_of_variables(const Names& names);

}  // namespace deepassay
