#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "training/capabilities.hpp"
#include "training/job.hpp"
#include "training/model.hpp"
#include "training/store/store.hpp"

namespace deepassay {

/// Without its weights, an instance must be trained again to be scored on a new set.
enum class KeepWeights : std::uint8_t { all, originals, none };

inline Names enum_names(KeepWeights) { return {"all", "originals", "none"}; }

/// An instance, and whether it had to be trained now.
struct Completed {
  Instance instance;
  bool trained = false;
};

/// The part of a job's work that is not in the store yet.
enum class MissingWork : std::uint8_t { nothing, evaluation, training };

/// Turns the jobs of one subject into instances, and keeps those in a store. It refers to the
/// subject and the store. Any number of threads may share one. Methods usually hand their jobs to
/// a Runner, which decides where and when they reach a trainer.
class Trainer {
 public:
  Trainer() = default;
  virtual ~Trainer() = default;
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  virtual const Subject& subject() const = 0;
  Capabilities capabilities() const { return capabilities_of(subject()); }
  TrainerDescription description() const { return describe_trainer(subject()); }

  /// Returns the whole instance, if the store has it.
  virtual std::optional<Instance> recall(const Job& job) const = 0;
  /// Whether the store has the instance, though perhaps not all of its outcomes.
  virtual bool has_instance(const Job& job) const = 0;
  /// Whether the store holds enough to complete the job without a training.
  virtual bool can_skip_training(const Job& job) const = 0;

  /// Computes and stores what the store lacks of the jobs of one Bundle.
  virtual std::vector<Completed> complete_bundle(std::span<const Job> jobs) const = 0;
  Completed complete(const Job& job) const { return std::move(complete_bundle({&job, 1})[0]); }

  /// Returns the weights of a job that does not diverge, before any edit of the trained model, and
  /// trains it again if the store lacks them. It needs `Capabilities::shows_network`.
  virtual Weights weights(const Job& job) const = 0;
  /// Returns the model of a job that does not diverge, after any edit of the trained model. It can
  /// read the neurons of `layers`. It needs `Capabilities::answers_inputs`.
  virtual std::shared_ptr<const Model> model(const Job& job,
                                             std::vector<engine::ProbedLayer> layers) const = 0;

  /// Jobs with the same name cost less together than apart.
  virtual std::string bundle_name(const Job& job) const = 0;

  /// Returns how long one original takes to train, if that is known without training it.
  virtual std::optional<double> training_seconds() const = 0;

  /// Returns how many jobs can run at once, if something other than the cores limits that.
  virtual std::optional<int> most_jobs_at_once() const { return std::nullopt; }

  struct Cost {
    /// The time is summed over all cores.
    double seconds = 0;
    double bytes = 0;
  };
  /// Estimates the cost of the `missing` work of each job. It stores nothing.
  virtual Cost estimate(std::span<const Job> jobs, std::span<const MissingWork> missing) const = 0;
};

/// Returns the trainer that the subject asks for: our engine, the user's script or their command.
std::unique_ptr<Trainer> make_trainer(const Subject& subject, Store& store, engine::Device device,
                                      KeepWeights keep = KeepWeights::all);

}  // namespace deepassay
