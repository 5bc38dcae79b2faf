#pragma once

#include "engine/engine.hpp"

namespace deepassay::engine {

/// How near the general path's training comes to a point where its gradient jumps: the smallest
/// input of a ReLU, or lead of a maximum over the next value in its window, over all steps, as a
/// fraction of the root mean square of that layer's input. The graph must have one input, and the
/// recipe without callbacks or schedules by epoch.
double distance_to_kink(const Training& training);

}  // namespace deepassay::engine
