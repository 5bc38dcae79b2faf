#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/engine.hpp"

namespace deepassay::engine {

/// One member's batch.
struct Lesson {
  std::span<const std::size_t> positions;
  Stream stream;
};

/// Instances that are trained together, one step at a time. It refers to their trainings.
class Cohort {
 public:
  Cohort() = default;
  virtual ~Cohort() = default;
  Cohort(const Cohort&) = delete;
  Cohort& operator=(const Cohort&) = delete;

  /// Returns each member's loss before the update. Schedules are read at `epochs_done`.
  virtual std::vector<double> step(std::span<const Lesson> lessons, double epochs_done) = 0;
  /// For all later steps. A stack has no recipe that asks for it.
  virtual void lower_rate(const Plateau& /*plateau*/) {}

  virtual double penalty(std::size_t member) const = 0;
  /// The mean of a batch's activity penalties on these data. A stack has none.
  virtual double activity_penalty(const DataView& /*data*/) const { return 0; }
  virtual bool weights_are_finite(std::size_t member) const = 0;
  virtual Weights weights(std::size_t member) const = 0;
  /// The weights if training ended here: their moving average, where the optimiser keeps one.
  virtual Weights final_weights(std::size_t member) const { return weights(member); }
  virtual Outcomes evaluate(std::size_t member, const DataView& data) = 0;
};

/// Of one member, on any graph.
std::unique_ptr<Cohort> make_learner(const Training& training, const Device& device);

/// Of members as train_together() takes them, as one computation of this width.
std::unique_ptr<Cohort> make_stack(std::span<const Training> members, std::size_t width,
                                   const Device& device);

}  // namespace deepassay::engine
