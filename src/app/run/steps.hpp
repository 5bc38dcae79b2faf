// The steps of `run`, which are the methods of the registry that declare one.
#pragma once

#include "app/gates/evidence.hpp"
#include "core/stopwatch.hpp"
#include "methods/method.hpp"

namespace deepassay::app {

/// Returns the methods that declare a step, ordered by their steps' cost or rank.
std::vector<const Method*> steps_by(int Step::* order);

Names step_names();

/// Says why the command line leaves a step out, or returns nothing if it does not.
std::string why_left_out(std::string_view step, const Arguments& arguments);

/// Runs every step that applies, saves its result, and records it in `run`. A step that fails does
/// not stop the others. `budget` is in seconds on `watch`. Throws Interrupted after Ctrl-C.
void run_steps(const Context& context, const Stopwatch& watch, double budget,
               gating::RunEvidence& run);

}  // namespace deepassay::app
