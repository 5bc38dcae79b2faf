// Fault localization: ranks the neurons whose firing goes with a model's errors.
#pragma once

#include "methods/method.hpp"

namespace deepassay::localization {

Method method();

}  // namespace deepassay::localization
