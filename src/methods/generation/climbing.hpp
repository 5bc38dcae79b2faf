#pragma once

#include "methods/generation/reference_classifier.hpp"

namespace deepassay::generation {

/// Tries to make the model fail on each seed, wherever that leads on the map. Each seed gets up to
/// `steps` new inputs, and an edit is kept if it brings the model nearer to failing. Returns a
/// failure that the reference classifier confirms for each seed, or null. A seed that fails as it
/// is comes back itself. All seeds share the model's batches, so there should be only a few.
std::vector<GenomePtr> climb_to_failures(const MeasuredSet& measured, const Evaluator& evaluator,
                                         const ReferenceClassifier& reference,
                                         std::span<const GenomePtr> seeds, std::size_t steps,
                                         Stream stream);

}  // namespace deepassay::generation
