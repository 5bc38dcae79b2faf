#pragma once

#include <vector>

#include "methods/mutation/campaign_state.hpp"
#include "training/runners/runner.hpp"

// These functions apply the criteria that look at single inputs.
namespace deepassay::mutation {

/// What the d-criterion compares on each input: 1 for the right class or labels and 0 otherwise, a
/// mask's Task::error(), or a regression's error as its metric counts it. NaN where the instance
/// diverged.
std::vector<double> input_outcomes(const Subject& subject, const ScoredSet& set,
                                   const Instance& instance);

/// Adds d-vectors, triviality, redundancy and the damage of post-training mutants, from the stored
/// instances.
void analyse_inputs(const Plan& plan, Runner& runner, Campaign& campaign);

}  // namespace deepassay::mutation
