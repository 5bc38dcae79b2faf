#pragma once

#include "methods/method.hpp"

namespace deepassay::metamorphic {

Method method();

/// Returns the faults that the hook saw in the first run of the open project's script, as sentences
/// by the name of their check. They are known without running any check.
Keyed<std::string> faults_seen_in_script(const Context& context);

}  // namespace deepassay::metamorphic
