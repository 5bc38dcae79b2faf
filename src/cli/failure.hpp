#pragma once

#include <exception>

#include "cli/commands.hpp"

namespace deepassay::cli {

/// Prints one message, with `json` also as a document on standard output.
Exit report_failure(const std::exception& error, bool json);

/// The cause, as users are told it.
std::string message_for(const std::exception& error);

Exit exit_for(const std::exception& error);

}  // namespace deepassay::cli
