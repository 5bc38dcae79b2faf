#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"

namespace deepassay::report {

std::string metamorphic_text(const Json& result);
std::string metamorphic_html(const Json& result);
std::string metamorphic_plan_text(const Json& plan);

// In the words that the terminal and the page share.
std::string metamorphic_headline(const Json& result);
/// "passed", "FAILED" and so on.
std::string verdict_of(const Json& check);
/// The check's name and that.
std::string verdict_line(const Json& check);
std::vector<const Json*> checks_with(const Json& result, std::string_view verdict);

}  // namespace deepassay::report
