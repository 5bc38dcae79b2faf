#pragma once

#include "core/process/process.hpp"
#include "project/program/workspace.hpp"

namespace deepassay {

/// Writes job.json and runs the program on it. The reason of a failure ends with the path of its
/// log. It goes into reports, so the program's last words, which may hold a secret, are only
/// announced. Throws Interrupted or RunError.
Ending launch(const Program& program, const Workspace& workspace, Json job,
              std::optional<double> time_limit);

/// Identifies the Python package that is built into this program.
const std::string& hook_digest();

}  // namespace deepassay
