#pragma once

#include "methods/generation/campaign.hpp"

// The JSON of `map` and `generate`, which docs/results.md describes, and the files beside it.
namespace deepassay::generation {

/// `explorer` may be null.
Json map_result(const Study& study, const Trial* explorer);
Json generation_result(const Campaign& campaign);

/// Writes failures.npz, failures.csv and any images into `folder`, and returns the fields that name
/// them. Throws RunError.
Json export_failures(const Study& study, std::span<const Candidate* const> failures,
                     const Path& folder);

}  // namespace deepassay::generation
