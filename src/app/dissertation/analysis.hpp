#pragma once

#include "app/dissertation/layout.hpp"
#include "app/dissertation/result.hpp"

namespace deepassay::dissertation {

/// Scores a folder as the tool's last two stages do, and writes their stats.csv files and tables of
/// scores under `output`. `folder` is results/, the folder above it, or one subject's. Throws
/// InputError if a file of scores is malformed.
ScoresResult analyse_results(const Path& folder, const Selection& selection, stats::Test test,
                             const Path& output);

}  // namespace deepassay::dissertation
