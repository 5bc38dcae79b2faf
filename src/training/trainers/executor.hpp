#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "training/store/store.hpp"

namespace deepassay {

/// Without its weights, an instance must be trained again to be scored on a new set.
enum class KeepWeights : std::uint8_t { all, originals, none };

/// Does single jobs of one subject against a store. Any number of threads may share one.
class Executor {
 public:
  Executor(const Subject& subject, Store& store, engine::Device device, KeepWeights keep);

  /// The whole instance, if the store has it.
  std::optional<Instance> recall(const Job& job) const;

  /// Whether completing the job would need no training.
  bool can_skip_training(const Job& job) const;

  struct Completed {
    Instance instance;
    bool trained = false;
  };

  /// Does what the store lacks, and stores it.
  Completed complete(const Job& job) const;
  /// The same for the jobs of a Bundle.
  std::vector<Completed> complete(std::span<const Job> jobs) const;

  /// Of a job that does not diverge, before any edit of the trained model. It is trained again if
  /// the store lacks them.
  Weights weights(const Job& job) const;

  /// How long the subject's program takes for an original, if that is known.
  std::optional<double> program_seconds() const;

  bool keeps_weights(const Job& job) const;
  bool keeps_outputs(const Job& job) const;

 private:
  std::optional<Weights> stored_weights(const Job& job) const;
  std::optional<Completed> complete_without_training(const Job& job) const;
  std::vector<Job> missing_stages(std::span<const Job> jobs) const;
  Instance store_trained(const Job& job, const engine::Trained& trained) const;
  Instance complete_untrained(const Job& job) const;
  Completed complete_by_program(const Job& job) const;
  std::optional<double> time_limit(const Job& job) const;
  std::string evaluation(const Instance& instance, std::size_t set) const;
  std::optional<Outcomes> stored_outcomes(const Job& job, const Instance& instance,
                                          std::size_t set) const;
  void evaluate_sets(const Job& job, const TrainedModel& model, Instance& instance) const;

  const Subject& subject_;
  Store& store_;
  engine::Device device_;
  KeepWeights keep_;
  std::string loss_;
  std::string label_;
  /// By key, so that the many edits of one parent do not each train it again.
  mutable std::map<std::string, std::shared_future<Weights>> retrained_;
  mutable std::mutex retrained_mutex_;
};

}  // namespace deepassay
