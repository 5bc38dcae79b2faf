// The command `accept`, which holds one model against the assertions of a campaign.
#pragma once

#include "methods/method.hpp"

namespace deepassay::acceptance {

Method method();

}  // namespace deepassay::acceptance
