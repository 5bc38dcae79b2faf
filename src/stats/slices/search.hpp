// Finds the parts of a set in which a model is clearly worse than elsewhere.
//
// Every range of each feature, every pair of ranges and every confusion of two classes is tested
// with Fisher's exact test. A weighted Bonferroni correction over all of them keeps the chance of
// any false slice below 5%. The clearest slice is taken, and its edges are fitted to finer bins.
// From then on its rows count as many times as they fail more often, as an exposure does in a scan
// statistic (Kulldorff, 1997). So a further slice must have failures that the earlier ones do not
// explain, and the tests become stricter.
#pragma once

#include "stats/slices/slice.hpp"

namespace deepassay::stats {

/// Returns at most ten slices, by the failures that they account for. The result does not depend on
/// the number of workers.
std::vector<WeakSlice> find_weak_slices(const SliceProblem& problem);

}  // namespace deepassay::stats
