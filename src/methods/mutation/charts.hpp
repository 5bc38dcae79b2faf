#pragma once

#include <optional>
#include <string>

#include "methods/mutation/result.hpp"

namespace deepassay::mutation {

/// Draws a bar for each score of each set.
report::Chart score_chart(const MutationResult& result);

/// Draws a row of instances on one set for the original and for each of an operator's mutants.
std::optional<report::Chart> operator_chart(const MutationResult& result,
                                            const OperatorResult& entry, const std::string& set);

/// Draws each mutant's kill probability on the test set.
std::optional<report::Chart> posterior_chart(const MutationResult& result);

/// Draws each model's d-vector on one set.
std::optional<report::Chart> d_vector_chart(const MutationResult& result, const std::string& set);

/// Returns the colour of a mutant's verdict on the named set.
report::Style verdict_style(const MutantResult& mutant, const std::string& set);

/// Returns text such as "0.31 to 0.62".
std::string interval_text(const std::array<double, 2>& interval);
/// Returns text such as "likely killed".
std::string likelihood_text(stats::Likelihood likelihood);

}  // namespace deepassay::mutation
