#pragma once

#include <map>
#include <string>

#include "core/json.hpp"

namespace deepassay::report {

/// The SVG figures of a `stats` result, by their paths in the output folder.
std::map<std::string, std::string> stats_plots(const Json& result);

}  // namespace deepassay::report
