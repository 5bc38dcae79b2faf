#pragma once

#include "training/trainers/storing_trainer.hpp"

namespace deepassay {

/// Trains by running the user's script or command, once for each job.
class ProgramTrainer final : public StoringTrainer {
 public:
  using StoringTrainer::StoringTrainer;

  Weights weights(const Job& job) const override;
  std::optional<double> training_seconds() const override;
  Cost estimate(std::span<const Job> jobs, std::span<const MissingWork> missing) const override;

 private:
  std::vector<Completed> compute(std::vector<Job> jobs) const override;

  Completed run(const Job& job) const;
  std::optional<double> usual_seconds() const;
  std::optional<double> time_limit(const Job& job) const;
};

}  // namespace deepassay
