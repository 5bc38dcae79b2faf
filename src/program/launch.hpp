#pragma once

#include "program/process.hpp"
#include "program/workspace.hpp"

namespace deepassay {

/// Writes job.json and runs the program on it. The reason of a failure ends with the program's last
/// words and the path of its log. Throws Interrupted or RunError.
Ending launch(const Program& program, const Workspace& workspace, Json job,
              std::optional<double> time_limit);

/// Identifies the Python package that is built into this program.
const std::string& hook_digest();

}  // namespace deepassay
