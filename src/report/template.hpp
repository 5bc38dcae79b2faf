#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/json.hpp"

namespace deepassay::report {

/// Fills in an inja template of HTML or SVG, escaping all text. It may include `parts` by name.
std::string render(std::string_view markup, const Json& data,
                   const std::map<std::string, std::string_view>& parts = {});

/// For XML, which allows no control characters and only whole UTF-8.
std::string legible(const std::string& text);

}  // namespace deepassay::report
