// Repair: fine-tunes a model on its failures, and saves it in the user's format.
#pragma once

#include "methods/method.hpp"

namespace deepassay::repair {

Method method();

}  // namespace deepassay::repair
