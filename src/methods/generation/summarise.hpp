// Turns maps and finished searches into results, and saves their failures.
#pragma once

#include "methods/generation/generator.hpp"

namespace deepassay::generation {

/// `explorer` is null without --explore.
MapResult map_result(const MappedSet& mapped, const SearchRun* explorer);
GenerationResult generation_result(const Generator& generator);

/// Writes failures.npz, failures.csv and any images into `folder`. A failed write throws RunError.
ExportedFailures export_failures(const MappedModel& mapped, std::span<const Candidate> failures,
                                 const Path& folder);

}  // namespace deepassay::generation
