#pragma once

#include "methods/strengthening/jury.hpp"
#include "methods/strengthening/selection.hpp"

namespace deepassay::improve {

struct Choice {
  /// What the inputs are added to.
  Data base;
  Data pool;
  std::vector<const mutation::Mutant*> mutants;
  /// The search's instances before this one have no say.
  std::size_t first_instance = 0;
  std::size_t most_inputs = 0;
};

/// The search's instances: of the original, and then of each mutant.
std::vector<std::vector<Job>> search_groups(const mutation::Plan& plan,
                                            const std::vector<const mutation::Mutant*>& mutants);

/// The rows of the pool that would make the base kill the mutants.
std::vector<Pick> choose_inputs(const mutation::Plan& plan, Runner& runner, const Choice& choice);

}  // namespace deepassay::improve
