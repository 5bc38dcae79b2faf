#pragma once

#include <string>

#include "core/json.hpp"

// The results of the commands that read other tools' files, as plain text.
namespace deepassay::report {

std::string stats_text(const Json& result);
std::string evaluation_text(const Json& result);
std::string dissertation_text(const Json& result);

}  // namespace deepassay::report
