// The commands that work with the registry itself.
#pragma once

#include "methods/method.hpp"

namespace deepassay::app {

/// Returns the text of `deepassay --help`.
std::string overview();

Command demo_command();
Command report_command();
Command manual_command();
Command completion_command();
Command reference_command();

}  // namespace deepassay::app
