#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/text.hpp"

// What a mutation result says, in the words that the terminal and the page share.
namespace deepassay::report {

struct Finding {
  std::string id;
  std::string sentence;
  /// The numbers behind it.
  std::string evidence;
};

struct Findings {
  std::string headline;
  /// Headed by the column names.
  std::vector<Names> score_table;
  /// Sentences that limit what the verdicts are about.
  Names scope;
  /// Those, and others on the weak set, the control, kills that are not monotone, and what was not
  /// judged.
  Names notes;
  /// Survivors that the training set kills, so that a better test set might too.
  std::vector<Finding> missed;
  /// Survivors that the training set does not kill either.
  std::vector<Finding> unnoticed;
  /// Survivors of a campaign that did not score the training set.
  std::vector<Finding> survivors;
  /// Mutants that are significantly better than the original, and leave its data whole.
  std::vector<Finding> hints;
};

Findings find_findings(const Json& result);

/// Four significant digits; "-" for null.
std::string format_metric(const Json& number);
/// Two decimals; "-" for null.
std::string format_score(const Json& score);
std::string format_p(const Json& p);
/// Of Hellinger's distances.
std::string format_ratio(const Json& ratio);
/// "3 of 5".
std::string format_kills(const Json& scores);
std::string text_of(const Json& value);

/// "killed", "survived", "better" or "diverged".
std::string kill_word(const Json& verdict);
/// The same, or why the mutant has no verdict on this set.
std::string verdict_word(const Json& mutant, const std::string& set);

/// Those that are scored: "test" first, "train" last.
Names sets_in_report_order(const Json& result);

std::vector<const Json*> control_and_mutants(const Json& result);
/// Of a `stats` result.
std::vector<const Json*> originals_and_mutants(const Json& result);

}  // namespace deepassay::report
