#pragma once

#include "methods/generation/generator.hpp"

// The JSON of `map` and `generate`, which docs/results.md describes, and the files beside it.
namespace deepassay::generation {

/// `explorer` may be null.
Json map_result(const MappedModel& mapped, const SearchRun* explorer);
Json generation_result(const Generator& generator);

/// Writes failures.npz, failures.csv and any images into `folder`, and returns the fields that name
/// them. Throws RunError.
Json export_failures(const MappedModel& mapped, std::span<const Candidate* const> failures,
                     const Path& folder);

}  // namespace deepassay::generation
