// Keeps the values of `program.environment` out of results.
#pragma once

#include <map>
#include <string>

#include "core/json.hpp"

namespace deepassay::report {

/// Returns a project file's text for a result. A file that names a program is rewritten without its
/// environment values, and without comments, which may hold older secrets.
std::string shown_project_text(const std::string& text);

/// Hides the environment's values in a result's sentences, which may quote a path or a name that
/// the program took from them.
void hide_environment(const std::map<std::string, std::string>& environment, Json& result);

}  // namespace deepassay::report
