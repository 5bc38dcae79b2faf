#pragma once

#include "methods/mutation/campaign.hpp"
#include "methods/strengthening/jury.hpp"

namespace deepassay::improve {

/// Two test sets, each made of some of the same parts.
struct Comparison {
  std::vector<Data> parts;
  std::vector<std::size_t> before;
  std::vector<std::size_t> after;
  /// The mutants whose instances were looked at in making the second set.
  std::vector<const mutation::Mutant*> targets;
};

/// Judges all mutants on both sets, with the originals, the control and the targets trained anew.
/// Returns the fields
/// `before`, `after`, `control` and `mutants` of docs/results.md.
Json confirm(const mutation::Plan& plan, Runner& runner, const mutation::Campaign& campaign,
             const Comparison& comparison);

/// A set of a campaign by its name. Throws InputError.
const mutation::ScoredSet& scored_set(const mutation::Campaign& campaign, const Setting& name);

/// Its rows in its source.
std::vector<std::size_t> rows_in_source(const Subject& subject, const mutation::ScoredSet& set);

}  // namespace deepassay::improve
