#pragma once

#include "methods/generation/columns.hpp"
#include "methods/generation/grid.hpp"

// These functions pick a map's features among the domain's, the user's and the data's columns. They
// throw InputError for an unknown feature or invalid bounds.
namespace deepassay::generation {

/// Returns the domain's features, and then the user's. `domain` may be null.
std::vector<Feature> input_features(const DomainContext& context, const Domain* domain,
                                    const SampleSpace& space);

/// Chooses among those and the columns. With only one feature, the second has no name and one
/// value.
std::array<Feature, 2> choose_features(const GenerationSettings& settings, bool has_domain,
                                       const std::vector<Feature>& own,
                                       const ColumnFeatures& columns);

/// Uses the project's bounds, or else those of `measures`.
Scale scale_of(const Feature& feature, std::span<const double> measures,
               const GenerationSettings& settings, int usual_cells);

}  // namespace deepassay::generation
