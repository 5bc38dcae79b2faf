#pragma once

namespace deepassay::metamorphic {

/// MR-3 and MR-4 fail if a test loss is further from its source's than rounding explains.
bool has_moved(double source_loss, double loss);

}  // namespace deepassay::metamorphic
