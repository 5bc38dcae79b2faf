#pragma once

#include "methods/context.hpp"
#include "methods/generation/mapped_model.hpp"

namespace deepassay::generation {

/// Returns the studied model's outcomes on a set, and trains that model if the store lacks it.
/// Throws RunError if the training fails.
Outcomes studied_outcomes(const Context& context, std::size_t set);

/// Counts the instances of the original, from the first, that `map` can ask without a training.
std::size_t stored_instances(const Context& context, std::size_t set);

/// Adds the score, the weak slices and the doubtful labels to the result of `map`, and saves their
/// tables. It asks the stored instances, and first trains what is missing of `least_instances`.
void add_weak_spots(const Context& context, const MappedSet& mapped, const Outcomes& studied,
                    std::size_t least_instances, MapResult& result);

}  // namespace deepassay::generation
