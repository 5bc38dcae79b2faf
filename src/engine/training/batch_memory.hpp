#pragma once

#include <cstddef>

#include "model/graph.hpp"

// Batch normalisation needs a whole batch at once, however much memory its activations take.
namespace deepassay::engine {

/// A batch of up to this many values (128 MB) is small enough to run beside any others.
inline constexpr std::size_t small_batch_values = 32'000'000;

/// Returns the number of activations per row if training needs whole batches, and otherwise 0.
std::size_t whole_batch_row_values(const Graph& graph);

/// Reserves memory for the activations of one batch while it lives. The constructor waits until the
/// batches of other threads leave enough room, so large batches take turns.
class BatchMemory {
 public:
  /// Throws InputError if the batch alone exceeds the memory, and Interrupted on a request to stop.
  BatchMemory(std::size_t rows, std::size_t values_per_row);
  ~BatchMemory();
  BatchMemory(const BatchMemory&) = delete;
  BatchMemory& operator=(const BatchMemory&) = delete;

 private:
  std::size_t bytes_ = 0;
};

}  // namespace deepassay::engine
