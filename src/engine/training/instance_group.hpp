#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/engine.hpp"

namespace deepassay::engine {

/// The rows of one member's batch, and the random stream of that step.
struct TrainingBatch {
  std::span<const std::size_t> positions;
  Stream stream;
  /// With the recipe's accumulation, whether this batch ends in an update, and whether its
  /// gradients replace those that were added up so far.
  bool updates = true;
  bool clears = false;
};

/// A group trains its instances in lockstep. Their Training objects must outlive it.
class InstanceGroup {
 public:
  InstanceGroup() = default;
  virtual ~InstanceGroup() = default;
  InstanceGroup(const InstanceGroup&) = delete;
  InstanceGroup& operator=(const InstanceGroup&) = delete;

  /// Returns each member's loss before the update. Schedules are read at `epochs_done`.
  virtual std::vector<double> step(std::span<const TrainingBatch> batches, double epochs_done) = 0;
  /// Puts ReduceLROnPlateau's factor on all later steps. Recipes that use it are never stacked.
  virtual void set_plateau_factor(double /*factor*/) {}

  virtual double penalty(std::size_t member) const = 0;
  /// Returns the mean activity penalty per batch of these data. A stack has none.
  virtual double activity_penalty(const DataView& /*data*/) const { return 0; }
  virtual bool weights_are_finite(std::size_t member) const = 0;
  virtual Weights weights(std::size_t member) const = 0;
  /// Returns the weights if training ended now: their moving average, if the optimiser keeps one.
  virtual Weights final_weights(std::size_t member) const { return weights(member); }
  virtual Outcomes evaluate(std::size_t member, const DataView& data) = 0;
};

/// Returns a group of one instance, which can train any graph.
std::unique_ptr<InstanceGroup> make_single_instance(const Training& training, const Device& device);

/// Returns a group that trains the members in one computation; see train_together() for limits.
std::unique_ptr<InstanceGroup> make_stack(std::span<const Training> members, std::size_t width,
                                          const Device& device);

}  // namespace deepassay::engine
