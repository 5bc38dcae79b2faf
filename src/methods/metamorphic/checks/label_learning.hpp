#pragma once

#include "methods/metamorphic/check.hpp"

namespace deepassay::metamorphic {

/// Judges whether a multi-label model or a segmentation does better than a guess. Throws Undecided
/// if the test set cannot tell.
CheckAnswer judge_labelling(const Subject& subject, const Observation& seen, double level);

}  // namespace deepassay::metamorphic
