// Changes a test set by what a mutation campaign shows: `strengthen` adds inputs, and `reduce`
// removes them.
#pragma once

#include "methods/method.hpp"

namespace deepassay::strengthening {

Method strengthen_method();
Method reduce_method();

}  // namespace deepassay::strengthening
