#pragma once

#include "methods/generation/row_examples.hpp"
#include "methods/generation/slices/sliced_set.hpp"

namespace deepassay::generation {

/// Describes each slice, with examples and with its part of the training set, and saves its rows
/// below the output folder. It leaves out the other trainings. A failed write throws RunError.
std::vector<SliceSummary> summarise_slices(const SlicedSet& sliced, const RowExamples& examples,
                                           const Path& out_folder);

}  // namespace deepassay::generation
