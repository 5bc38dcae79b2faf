#pragma once

#include "methods/metamorphic/check.hpp"

// `check` is the hook's name for what it watches: "loss_function", "gradients" or "test_data".
namespace deepassay::metamorphic {

/// Whether the hook could judge it in the script's own run.
bool was_watched(const Study& study, const char* check);

/// What it found wrong there, if anything.
std::optional<Finding> seen_fault(const Study& study, const char* check);

/// One of a survey's `findings`, with its file and line.
std::string describe_seen_fault(const Json& seen);

}  // namespace deepassay::metamorphic
