#pragma once

#include "methods/mutation/campaign.hpp"
#include "methods/strengthening/extra_sets.hpp"
#include "methods/strengthening/result.hpp"

namespace deepassay::strengthening {

/// Two test sets, each made of some of the same parts.
struct SetComparison {
  std::vector<DatasetPtr> parts;
  std::vector<std::size_t> before;
  std::vector<std::size_t> after;
  /// The mutants whose instances were looked at in making the second set.
  std::vector<const mutation::Mutant*> targets;
};

/// Judges all mutants on both sets, with the originals, the control and the targets trained anew.
Confirmation confirm(const mutation::Plan& plan, Runner& runner, const mutation::Campaign& campaign,
                     const SetComparison& comparison);

}  // namespace deepassay::strengthening
