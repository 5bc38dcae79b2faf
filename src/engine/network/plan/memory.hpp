#pragma once

#include "engine/network/plan/steps.hpp"

namespace deepassay::engine {

/// A place is a value's or a gradient's turn in one of the buffers.
struct Place {
  std::size_t buffer = 0;
  /// The number of floats for each row. It is 0 for a gradient that is not computed.
  std::size_t size = 0;
};

/// Where a step writes the gradient of one input.
struct GradientPlace {
  Place place;
  /// Whether the place already holds the gradient of a later reader.
  bool holds_gradient = false;
  /// If the stage cannot add, it writes to a place of its own, which is then added to this one.
  Place sum;
};

/// Gives every value and gradient a buffer. Those that are never needed at the same time share one,
/// which saves memory and keeps it in the cache.
struct MemoryPlan {
  /// The number of floats for each row in each buffer.
  std::vector<std::size_t> buffer_sizes;
  /// These have an entry for each slot.
  std::vector<Place> values;
  std::vector<Place> gradients;
  /// This has an entry for each step, which is empty if the backward pass skips the step.
  std::vector<std::vector<GradientPlace>> input_gradients;
};

/// The first `inputs` slots are filled before a pass.
MemoryPlan plan_memory(const Steps& steps, std::size_t inputs);

}  // namespace deepassay::engine
