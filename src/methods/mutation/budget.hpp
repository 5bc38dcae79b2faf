// Limits what a campaign may train. When the limit is met, the campaign concludes with what it has.
#pragma once

#include <optional>

#include "core/interrupt.hpp"
#include "methods/mutation/plan.hpp"
#include "training/runners/runner.hpp"
#include "training/trainer.hpp"

namespace deepassay::mutation {

class Budget {
 public:
  /// It is the settings' own, or less if a deadline is nearer. The time starts to count now.
  /// With a `least_k_score`, the campaign also ends once it is clear which side of that it is on.
  explicit Budget(Plan& plan, std::optional<double> least_k_score = std::nullopt);

  /// Whether the campaign has any such limit. A quick one trains too little to need one.
  static bool applies_to(const Plan& plan);

  /// Estimates the campaign's cost, and returns a sentence on what the budget buys, or nothing if
  /// all is stored.
  std::string foresee(const Trainer& trainer, Runner& runner);
  /// Whether it may run out, so that the order of the trainings matters.
  bool is_tight() const { return is_tight_; }
  bool is_spent() const { return is_spent_; }
  const std::optional<double>& least_k_score() const { return least_k_score_; }
  bool counts_instances() const { return instances_left_.has_value(); }

  /// Returns how many of so many further instances it allows, and books those.
  std::size_t take(std::size_t wanted);
  /// Ends the training, so that the rest of the campaign has no deadline. The campaign is to be
  /// judged by so many `originals`. Throws Interrupted if it is Ctrl-C that has ended it.
  void end(std::optional<std::size_t> originals = std::nullopt);
  /// Lifts the deadline once all is trained, since the results take little longer.
  void lift();

 private:
  Plan& plan_;
  std::optional<double> least_k_score_;
  double seconds_;
  std::optional<Deadline> deadline_;
  std::optional<std::size_t> instances_left_;
  bool is_tight_ = true;
  bool is_spent_ = false;
};

/// Returns the jobs of the originals, the control and the grid mutants.
std::vector<Job> grid_jobs(const Plan& plan);

}  // namespace deepassay::mutation
