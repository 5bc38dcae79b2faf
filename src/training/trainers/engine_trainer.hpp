#pragma once

#include <future>
#include <map>
#include <mutex>

#include "training/trainers/storing_trainer.hpp"

namespace deepassay {

/// Trains the subject's graph and recipe on our own engine.
class EngineTrainer final : public StoringTrainer {
 public:
  using StoringTrainer::StoringTrainer;

  Weights weights(const Job& job) const override;
  std::optional<double> training_seconds() const override;
  Cost estimate(std::span<const Job> jobs, std::span<const MissingWork> missing) const override;

 private:
  std::vector<Completed> compute(std::vector<Job> jobs) const override;
  std::string training_bundle(const Job& job) const override;

  std::optional<Weights> stored_weights(const Job& job) const;
  std::optional<Instance> complete_without_training(const Job& job) const;
  Instance store_trained(const Job& job, const engine::Trained& trained) const;
  void evaluate_sets(const Job& job, const TrainedModel& model, Instance& instance) const;

  /// It guards the two caches below.
  mutable std::mutex mutex_;
  /// Weights that the store lacked, by key, so that the many edits of one model train it only once.
  mutable std::map<std::string, std::shared_future<Weights>> retrained_;
  /// How many replicates a GPU trains at once, by Variant::run_digest.
  mutable std::map<std::string, std::size_t> stack_widths_;
};

}  // namespace deepassay
