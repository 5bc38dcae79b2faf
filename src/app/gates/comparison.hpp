// Whether a campaign is worse than an earlier one by more than other seeds would make it.
#pragma once

#include "core/json.hpp"

namespace deepassay::gating {

/// What a comparison needs of a result of `mutate` or `run`, which is small enough to commit. A
/// baseline gives itself. Throws InputError.
Json baseline_of(const Json& result);

/// The gates baseline_metric and baseline_k_score, for two baselines.
Json compare_campaigns(const Json& before, const Json& after);

}  // namespace deepassay::gating
