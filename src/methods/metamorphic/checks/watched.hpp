// The faults that the hook saw as it watched a script's own run. They cost no further training.
#pragma once

#include "methods/metamorphic/check.hpp"

namespace deepassay::metamorphic {

/// Returns the name of our check for one that the hook names.
std::string check_name_for(const std::string& hook_check);

/// Whether the hook could judge this check.
bool was_watched(const CheckContext& context, std::string_view check);

/// Returns what it found wrong, if anything.
std::optional<CheckAnswer> seen_fault(const CheckContext& context, std::string_view check);

}  // namespace deepassay::metamorphic
