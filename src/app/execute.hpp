// Takes a parsed command line to its exit status.
#pragma once

#include <functional>

#include "core/exit.hpp"
#include "project/options.hpp"

namespace deepassay::app {

/// A study passes this hidden flag, which every command has, to learn what a run has read.
Option list_inputs_option();

/// `parse` lets a command parse other command lines. Throws InputError, RunError or Interrupted.
Exit execute(Arguments arguments, std::function<Arguments(const Names&)> parse);

/// Sets aside the results that a command line with a mistake was meant to replace.
void note_mistake(Arguments arguments);

}  // namespace deepassay::app
