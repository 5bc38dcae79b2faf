#pragma once

#include <string>

#include "core/json.hpp"

namespace deepassay::report {

/// The result of `check` as plain text.
std::string check_text(const Json& result);

}  // namespace deepassay::report
