// Where the inputs that might strengthen a set come from.
#pragma once

#include "methods/generation/study.hpp"
#include "methods/strengthening/set_files.hpp"
#include "methods/strengthening/workplace.hpp"

namespace deepassay::improve {

struct Candidates {
  /// Its data are null if there are none.
  LabelledSet set;
  /// The search's instances before this one were used to make them.
  std::size_t first_unseen = 0;
  /// The fields that show one in a gallery.
  std::function<Json(std::size_t position)> show;
};

/// The rows of one of the project's sets, without repeats and without those of the `known` sets.
/// Throws InputError if none is left.
Candidates pool_candidates(const Project& project, std::size_t pool,
                           const std::vector<Data>& known);

/// They refer to the survey, whose rows are the seeds.
Candidates bred_candidates(const Workplace& place, const generation::Survey& survey,
                           const mutation::Plan& plan,
                           const std::vector<const mutation::Mutant*>& mutants,
                           std::size_t evaluations);

}  // namespace deepassay::improve
