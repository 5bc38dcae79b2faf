#pragma once

#include "methods/generation/domain.hpp"

namespace deepassay::generation {

/// Returns the features of a set's texts, token ids or series that need no domain, the most telling
/// first. Other data have none. A new input would keep its seed's values.
std::vector<Feature> sequence_features(const Project& project, std::size_t set);

}  // namespace deepassay::generation
