#pragma once

#include "app/dissertation/layout.hpp"
#include "methods/mutation/campaign.hpp"

namespace deepassay::dissertation {

/// Writes the scores of the originals and of each grid mutant under `results`, for the selection's
/// criteria and modes. They replace any earlier ones of the same operators.
void export_scores(const mutation::Plan& plan, const mutation::Campaign& campaign, Runner& runner,
                   const Selection& selection, const Path& results);

/// Returns a stem such as "mutant_score_mutated0_0.25_0.25_4".
std::string file_stem(const mutation::Mutant& mutant, const Graph& graph);

/// Throws InputError if the export would replace a file of the user's, such as the tool's own.
void require_room(const mutation::Plan& plan, const Selection& selection, const Path& results);

}  // namespace deepassay::dissertation
