#pragma once

#include <cstddef>

#include "model/graph.hpp"

// Batch normalisation needs a whole batch at once, however much memory its activations take.
namespace deepassay::engine {

/// A batch of up to this many values (128 MB) is small enough to run beside any others.
inline constexpr std::size_t small_batch_values = 32'000'000;

/// How many values one row's activations hold, if training the graph needs whole batches; else 0.
std::size_t whole_batch_row_values(const Graph& graph);

/// While it lives, it holds a part of the machine's memory for the activations of one batch. It
/// waits until the batches of other threads leave enough, so that they take turns.
class BatchMemory {
 public:
  /// Throws InputError if the batch alone exceeds the memory, and Interrupted.
  BatchMemory(std::size_t rows, std::size_t values_per_row);
  ~BatchMemory();
  BatchMemory(const BatchMemory&) = delete;
  BatchMemory& operator=(const BatchMemory&) = delete;

 private:
  std::size_t bytes_ = 0;
};

}  // namespace deepassay::engine
