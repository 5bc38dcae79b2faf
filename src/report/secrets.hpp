// Keeps the values of `program.environment` out of results.
#pragma once

#include <map>
#include <string>

#include "core/json.hpp"

namespace deepassay::report {

/// The text of a project file. One that names a program is written anew, without those values and
/// without comments, which may hold older ones.
std::string shown_project_text(const std::string& text);

/// Hides those values in a result's sentences, which may quote a path or a name that the program
/// took from them.
void hide_environment(const std::map<std::string, std::string>& environment, Json& result);

}  // namespace deepassay::report
