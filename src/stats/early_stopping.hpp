#pragma once

#include <array>
#include <optional>
#include <span>

#include "stats/kill.hpp"

// Predicts a kill test's verdict before all of a mutant's instances are trained.
namespace deepassay::stats {

/// The variance of fewer instances says too little to predict from.
inline constexpr std::size_t least_instances_to_predict = 3;

/// Returns the probability that the test will kill once the mutant has as many instances as the
/// original. The mutant must have fewer so far, and the test must be unpaired.
double kill_probability(std::span<const double> original, std::span<const double> mutant_so_far,
                        const KillRule& rule);

/// Returns whether the mutant will be killed, if the probability is clear enough to stop training.
std::optional<bool> predicted_kill(double probability);

/// Returns how far a probability is from one that is clear enough, in log-odds.
double distance_to_prediction(double probability);

/// Returns the 95% interval of the number of kills among mutants with these probabilities.
std::array<std::size_t, 2> kill_count_interval(std::span<const double> probabilities);

}  // namespace deepassay::stats
