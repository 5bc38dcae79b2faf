#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/text.hpp"

// What a mutation result says beyond its kills. Tables are headed by their column names, and are
// empty where the campaign did not measure them.
namespace deepassay::report {

/// On quick campaigns, early stopping, posteriors, diversity and redundancy.
Names criteria_notes(const Json& result);

std::vector<Names> posterior_table(const Json& result);
std::vector<Names> telling_input_table(const Json& result, const std::string& set);
/// Of each post-training operator, on the test set.
std::vector<Names> damage_table(const Json& result);

/// "0.31 to 0.62".
std::string format_interval(const Json& interval);
/// A name from the JSON, such as likely_killed, as words.
std::string as_words(const Json& name);

}  // namespace deepassay::report
