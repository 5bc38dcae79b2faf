#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/training/cohort.hpp"

namespace deepassay::engine {

/// One member's way through its epochs: the order of its rows, its curve and its callbacks.
class Course {
 public:
  Course(const Training& training, Cohort& cohort, std::size_t member)
      : training_(training), cohort_(cohort), member_(member) {}

  /// A member that has ended goes on giving lessons while others need them, and ignores the rest.
  bool has_ended() const { return has_ended_; }
  Trained take_result() { return std::move(result_); }

  void start_epoch(std::int64_t number);
  std::size_t steps() const { return (order_.size() + batch_ - 1) / batch_; }
  Lesson lesson(std::size_t step) const;
  void record_loss(std::size_t step, double loss);
  void end_epoch();

 private:
  /// What callbacks want to see fall, by their monitor's name.
  using Watched = std::map<std::string, double>;

  /// Counts the epochs since a value last fell.
  struct Wait {
    std::optional<double> best;
    std::int64_t epochs = 0;

    bool improves(double value, double min_delta);
  };

  Watched validate();
  bool reaches_plateau(const Watched& watched);
  bool stops_early(const Watched& watched);
  /// The result if training ended here.
  Trained so_far() const;
  void end(Trained result);
  void end_if_diverged();

  const Training& training_;
  Cohort& cohort_;
  std::size_t member_;
  std::int64_t epoch_ = 0;
  Stream stream_{0};
  std::vector<std::size_t> order_;
  std::size_t batch_ = 1;
  double loss_sum_ = 0;
  Curve curve_;
  Wait stop_wait_;
  Wait plateau_wait_;
  std::int64_t cooldown_ = 0;
  Weights best_weights_;
  std::vector<Trained> earlier_;
  Trained result_;
  bool has_ended_ = false;
};

}  // namespace deepassay::engine
