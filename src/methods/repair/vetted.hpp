// The generated failures whose labels can be learned from without a person's review.
#pragma once

#include <vector>

#include "core/files.hpp"
#include "core/json.hpp"

namespace deepassay::improve {

/// For a result of `generate`: the rows of its saved failures that are `vetted`.
std::vector<std::size_t> vetted_rows(const Json& generation);

/// Saves those rows beside all the failures, and returns the file. There must be some.
Path save_vetted_failures(const Json& generation);

}  // namespace deepassay::improve
