#pragma once

namespace deepassay {

/// Makes the first Ctrl-C or SIGTERM a request that long loops honour; a second one ends the
/// process at once.
void catch_interrupts();

/// Throws Interrupted if a stop was requested.
void throw_if_interrupted();

}  // namespace deepassay
