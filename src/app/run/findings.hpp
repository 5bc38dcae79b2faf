// What the report of a run tells its reader first.
#pragma once

#include "app/run/result.hpp"

namespace deepassay::app {

/// Returns the findings of the gates, the overlap and all steps, the gravest first.
report::Findings run_findings(const gating::RunEvidence& run, const gating::Gates& gates);

/// Returns sentences on the model file's score, and on what was tested and what was not.
Names tested_sentences(const RunResult& run);

}  // namespace deepassay::app
