#pragma once

#include "project/program/program.hpp"

namespace deepassay {

/// Completes a script's Program with what it trains, on which data and from which files. That takes
/// a run of the script, unless the store has one from the same files and environment variables. If
/// the engine is to be tried, the run also saves the model. Throws InputError if the script does
/// not work under the hook.
void survey_script(Program& program);

}  // namespace deepassay
