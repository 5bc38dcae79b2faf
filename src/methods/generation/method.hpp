#pragma once

#include "methods/method.hpp"

namespace deepassay::generation {

Method map_method();
/// This method owns the section `generation:`, which `map` and `strengthen` read too.
Method generate_method();

}  // namespace deepassay::generation
