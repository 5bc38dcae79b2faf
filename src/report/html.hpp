#pragma once

#include <string>

#include "core/json.hpp"

namespace deepassay::report {

/// One page that needs no other file, no script and no network, from the result's JSON alone.
std::string mutation_html(const Json& result);

}  // namespace deepassay::report
