#pragma once

#include <string>
#include <string_view>

#include "core/json.hpp"

namespace deepassay::report {

/// Fills in an inja template of HTML or SVG, escaping all text.
std::string render(std::string_view markup, const Json& data);

}  // namespace deepassay::report
