#pragma once

#include "methods/method.hpp"

namespace deepassay::app {

Command run_command();
Command compare_command();

/// Does all that `run` does, and publishes its result. Flags of `run` that the
/// context's arguments lack have their defaults.
Outcome run_all(Context& context);

/// Lists the files that `run_all` writes.
void plan_run(const Arguments& arguments, OutputPlan& plan);

/// The keys of the sections `gates:` and `pull_request:`.
std::vector<SectionKeys> gate_keys();

/// Throws InputError if `gates:` or `pull_request:` of the open project is invalid.
void check_gate_sections(const Context& context);

}  // namespace deepassay::app
