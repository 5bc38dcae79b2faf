#pragma once

#include "core/text.hpp"

namespace deepassay {

/// Throws InputError, with the way to run on one process, if the command line starts a launcher
/// such as torchrun.
void refuse_launcher(const Names& words);

}  // namespace deepassay
