#pragma once

#include "core/json.hpp"
#include "methods/mutation/campaign.hpp"

// The parts of a result that go beyond kills: diversity, posteriors, redundancy and the scores of
// post-training mutants. What a campaign did not measure is null.
namespace deepassay::mutation {

Json describe_criteria(const SetVerdict& set, const Plan& plan);
Json describe_redundancy(const JudgedMutant& judged);

/// On one set, over the grid mutants of `kind`, or of all operators if that is null.
Json score_criteria(const Plan& plan, const Campaign& campaign, std::size_t set,
                    const Operator* kind);

Json describe_score_posterior(const Plan& plan, const Campaign& campaign, std::size_t set);
Json describe_telling_inputs(const Plan& plan, const Campaign& campaign, std::size_t set);
Json summarize_redundancy(const Plan& plan, const Campaign& campaign);

}  // namespace deepassay::mutation
