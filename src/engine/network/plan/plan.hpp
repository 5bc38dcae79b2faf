#pragma once

#include <vector>

#include "engine/kernels/lanes.hpp"
#include "engine/network/plan/memory.hpp"
#include "engine/network/plan/steps.hpp"

namespace deepassay::engine {

/// The CPU's fast path. It fixes a whole graph's layouts, fusions and buffers once, and then runs
/// our own kernels forwards and backwards without autograd. A layer without a stage of its own runs
/// through LibTorch, alone. One thread may use a plan at a time.
///
/// Buffers are reused within a pass, so inputs must be written anew for each one, and backward()
/// belongs to the last forward(). Stages hold packed copies of the weights, which are stale until
/// start_batch() is called. The results equal those of the general path up to rounding, which
/// tests/paths checks.
class Plan {
 public:
  /// Larger networks take the general path, because a plan keeps a second copy of the weights, and
  /// a third for training. Embedding tables are not copied, and do not count.
  static constexpr std::size_t most_parameters = 32'000'000;

  Plan(const PlannedGraph& graph, bool for_training);

  /// Packs the trained weights, and sets their gradients to 0.
  void start_batch();

  /// Prepares a pass over this many rows. The caller then writes to each input().
  void set_rows(std::size_t rows);
  Values input(std::size_t index) const { return at(memory_.values[index]); }
  Values forward(const Pass& pass);
  /// Takes the gradient of the last forward pass's result.
  void backward(std::span<const float> gradient, const Pass& pass);

  /// Returns each trainable parameter's gradient, summed over the passes since start_batch().
  const std::vector<Tensor>& finish_batch();
  const GradientRows& gradient_rows() const { return steps_.gradient_rows; }

  /// Frees the buffers until the next pass, if they are too large to keep while other jobs run.
  void free_large_buffers();

  /// Returns the number of floats in all buffers for each row.
  std::size_t values_per_row() const;

 private:
  Values at(const Place& place) const;

  Steps steps_;
  MemoryPlan memory_;
  std::size_t rows_ = 0;
  std::vector<Buffer<float>> buffers_;
  std::vector<StageData> data_;
};

}  // namespace deepassay::engine
