#pragma once

#include <functional>
#include <optional>

#include "methods/method.hpp"

// A command sets its earlier results aside before it does anything else, and leaves a note until
// it has new ones. So however it ends, neither a person nor a command takes them for its own.
namespace deepassay::app {

/// Sets earlier results aside, makes sure that new ones can be written, and runs `command`.
Exit with_fresh_results(const Arguments& arguments, const std::function<Exit()>& command);

/// Only sets earlier results aside. It is used when a command line is refused before it runs.
void set_aside_earlier_results(const Arguments& arguments, const Path& folder);

/// Returns when the result was written, or when a command set out to write it, if that is later.
std::optional<std::filesystem::file_time_type> last_attempt_at(const Path& result);

/// Throws InputError if the last command that was to write this result has not done so.
void require_finished(const Path& result);

}  // namespace deepassay::app
