#pragma once

#include "methods/strengthening/extra_sets.hpp"
#include "methods/strengthening/selection.hpp"

namespace deepassay::strengthening {

struct ChoiceRequest {
  /// The set that the inputs are added to.
  DatasetPtr base;
  DatasetPtr pool;
  std::vector<const mutation::Mutant*> mutants;
  /// The search's instances before this index are not used to choose inputs.
  std::size_t first_instance = 0;
  std::size_t most_inputs = 0;
};

/// Returns the search's instances of the original, and then those of each mutant.
std::vector<std::vector<Job>> search_groups(const mutation::Plan& plan,
                                            const std::vector<const mutation::Mutant*>& mutants);

/// Returns the rows of the pool that would make the base kill the mutants.
std::vector<PickedInput> choose_inputs(const mutation::Plan& plan, Runner& runner,
                                       const ChoiceRequest& choice);

}  // namespace deepassay::strengthening
