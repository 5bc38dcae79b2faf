#pragma once

#include <exception>
#include <string>

#include "methods/result.hpp"

namespace deepassay::app {

Exit exit_for(const std::exception& error);
std::string message_for(const std::exception& error);

/// Prints the error, with --json also as a result, and returns its exit status.
Exit report_failure(const std::exception& error, bool json);

ResultKind error_kind();

}  // namespace deepassay::app
