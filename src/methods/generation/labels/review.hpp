#pragma once

#include "methods/generation/labels/consensus.hpp"
#include "methods/generation/row_examples.hpp"

namespace deepassay::generation {

/// Adds the doubtful labels to the result, and saves them below the output folder for a person to
/// review. `studied` has the studied model's outcomes. A failed write throws RunError.
void review_labels(const MappedSet& mapped, const Outcomes& studied, const Consensus& consensus,
                   const RowExamples& examples, const Path& out_folder, MapResult& result);

}  // namespace deepassay::generation
