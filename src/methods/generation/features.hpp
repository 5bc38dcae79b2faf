#pragma once

#include "methods/generation/domain.hpp"
#include "methods/generation/grid.hpp"

// These functions pick a map's features among the domain's, the user's and the data's columns. They
// throw InputError for an unknown feature or invalid bounds.
namespace deepassay::generation {

/// With only one feature, the second has no name and one value. `domain` may be null.
std::array<Feature, 2> choose_features(const DomainContext& context, const Domain* domain,
                                       const SampleSpace& space);

/// Uses the project's bounds, or else those of `measures`.
Scale scale_of(const Feature& feature, std::span<const double> measures,
               const GenerationSettings& settings, int usual_cells);

}  // namespace deepassay::generation
