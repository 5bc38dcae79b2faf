#pragma once

#include <string>

#include "core/json.hpp"

// The text of `status` and of the `store` commands.
namespace deepassay::report {

std::string status_text(const Json& result);
std::string store_list_text(const Json& result);
std::string store_check_text(const Json& result);

}  // namespace deepassay::report
