#pragma once

#include "methods/metamorphic/result.hpp"

namespace deepassay::metamorphic {

/// Draws a check's learning rates and loss curves, as far as it has any.
std::vector<report::Chart> charts_of(const CheckEvidence& evidence);

}  // namespace deepassay::metamorphic
