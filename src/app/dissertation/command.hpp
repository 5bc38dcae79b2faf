#pragma once

#include "methods/method.hpp"

namespace deepassay::dissertation {

Command command();

}  // namespace deepassay::dissertation
