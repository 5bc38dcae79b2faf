#pragma once

#include "methods/method.hpp"

namespace deepassay::probabilistic {

/// `deepassay stats`, which needs no project.
Method method();

/// Returns the figures and arrays that a saved result lists, and nothing if it is missing or
/// damaged. A path that leaves the result's folder is ignored.
std::vector<Path> files_of_stats(const Path& result);

}  // namespace deepassay::probabilistic
