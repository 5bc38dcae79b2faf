// The sources of candidate inputs that might strengthen a set.
#pragma once

#include "methods/context.hpp"
#include "methods/generation/mapped_model.hpp"
#include "methods/generation/result.hpp"
#include "methods/strengthening/set_files.hpp"

namespace deepassay::strengthening {

struct CandidateInputs {
  /// The set's data are null if there are no candidates.
  LabelledSet set;
  /// The search's instances before this index were used to make the candidates.
  std::size_t first_unseen = 0;
  std::function<generation::InputPreview(std::size_t position)> preview;
};

/// Takes the rows of the set that `name` names, without repeats and without those of the training
/// set or of `tested`. Throws InputError if none is left.
CandidateInputs pool_candidates(const Project& project, const Setting& name, const Dataset& tested,
                                Names& warnings);

/// Breeds inputs from the rows of `measured`, to which the result refers.
CandidateInputs bred_candidates(const Context& context, const generation::MeasuredSet& measured,
                                const mutation::Plan& plan,
                                const std::vector<const mutation::Mutant*>& mutants,
                                std::size_t evaluations);

}  // namespace deepassay::strengthening
