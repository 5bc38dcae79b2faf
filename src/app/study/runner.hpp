#pragma once

#include "app/study/design.hpp"
#include "app/study/result.hpp"
#include "methods/context.hpp"

// These functions use the study file as the context's project file, for its section `slurm:`.
namespace deepassay::study {

/// Lists the runs without running any. Throws InputError for the mistakes that show beforehand.
StudyPlan plan_study(const StudyDesign& design, const Context& context);

/// Does the runs that are missing or outdated, part by part, and analyses all of them.
StudyResult run_study(const StudyDesign& design, const Context& context);

}  // namespace deepassay::study
