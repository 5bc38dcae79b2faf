#pragma once

#include <string>

#include "core/json.hpp"

// Where things go in the page's charts of d-vectors and posteriors. Each has a row for the control
// and for each mutant; none if the campaign did not measure it.
namespace deepassay::report {

/// Its columns are inputs, from those that tell most mutants from the original to fewest.
Json vector_map(const Json& result, const std::string& set);

/// Of the test set's kill probabilities.
Json posterior_chart(const Json& result);

}  // namespace deepassay::report
