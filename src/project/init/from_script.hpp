#pragma once

#include "project/program/program.hpp"

namespace deepassay {

struct ScriptRequest {
  /// The path is relative to the current folder, in which the script runs.
  Path script;
  Names arguments;
  std::optional<std::string> python;
  /// This says whether the script itself must run for each training, without trying our engine.
  bool as_program = false;
  /// If this is set, `script` is the name of a module, as for `python -m`.
  bool is_module = false;
};

/// Returns the sections of a project file in `folder` that name the script. They keep what the user
/// added to those of the `earlier` file, such as a time limit or a further set.
Json script_sections(const ScriptRequest& request, const Path& folder, const Setting& earlier);

}  // namespace deepassay
