#pragma once

#include <string>

#include "core/json.hpp"

// Results as plain text, from their JSON alone.
namespace deepassay::report {

std::string mutation_text(const Json& result);
std::string dry_run_text(const Json& result);
std::string training_text(const Json& result);

}  // namespace deepassay::report
