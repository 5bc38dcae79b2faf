#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/training/instance_group.hpp"
#include "model/plateau.hpp"

namespace deepassay::engine {

/// The training loop of one member of a group: the order of its rows, its loss curve and its
/// callbacks. The group does the arithmetic.
///
/// Invariants. Each epoch is start_epoch(), then batch_at() and record_loss() for each step, then
/// end_epoch(). Every random draw is named by the epoch and the batch's first position, and by
/// nothing that came before. So a shorter training is a prefix of a longer one, which lets
/// snapshots stand for `earlier_ends`, and no member depends on another. The result is fixed when
/// the member ends; the group may go on changing its weights, but they are not read again. A member
/// diverges when its weights are not finite, not when its loss is.
class TrainingLoop {
 public:
  TrainingLoop(const Training& training, InstanceGroup& group, std::size_t member)
      : training_(training),
        group_(group),
        member_(member),
        plateau_(training.recipe.plateau, training.recipe.optimizer.learning_rate) {}

  /// A member that has ended still supplies batches, so that the stack keeps its shape.
  bool has_ended() const { return has_ended_; }
  Trained take_result() { return std::move(result_); }

  void start_epoch(std::int64_t number);
  std::size_t steps() const { return (order_.size() + batch_size_ - 1) / batch_size_; }
  TrainingBatch batch_at(std::size_t step) const;
  void record_loss(std::size_t step, double loss);
  void end_epoch();

 private:
  /// The values that callbacks monitor, by name. Lower is better, so accuracy is negated.
  using MonitoredValues = std::map<std::string, double>;

  /// Counts the epochs since a value last fell.
  struct Patience {
    std::optional<double> best;
    std::int64_t epochs = 0;

    bool improves(double value, double min_delta);
  };

  MonitoredValues validate();
  void follow_plateau(const MonitoredValues& monitored);
  void keep_if_best(const MonitoredValues& monitored);
  bool stops_early(const MonitoredValues& monitored);
  /// Returns the result that training would have if it ended now.
  Trained so_far() const;
  void end(Trained result);
  void end_if_diverged();

  const Training& training_;
  InstanceGroup& group_;
  std::size_t member_;
  std::int64_t epoch_ = 0;
  Stream stream_{0};
  std::vector<std::size_t> order_;
  std::size_t batch_size_ = 1;
  double loss_sum_ = 0;
  LossCurve curve_;
  Patience stop_wait_;
  PlateauScheduler plateau_;
  std::optional<double> checkpoint_value_;
  Weights best_weights_;
  std::vector<Trained> earlier_;
  Trained result_;
  bool has_ended_ = false;
};

}  // namespace deepassay::engine
