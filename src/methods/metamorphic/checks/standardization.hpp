#pragma once

namespace deepassay::metamorphic {

/// The verdict of MR-3 and MR-4: whether a test loss is further from its source's than rounding
/// explains.
bool has_moved(double source_loss, double loss);

}  // namespace deepassay::metamorphic
