#pragma once

#include "training/trainer.hpp"
#include "training/trainers/cost_model.hpp"

namespace deepassay {

/// What all trainers share: which entries of the store make up a job's instance, and how they are
/// read back.
class StoringTrainer : public Trainer {
 public:
  StoringTrainer(const Subject& subject, Store& store, engine::Device device, KeepWeights keep);

  const Subject& subject() const final { return subject_; }
  std::optional<Instance> recall(const Job& job) const final;
  bool has_instance(const Job& job) const final;
  bool can_skip_training(const Job& job) const final;
  std::vector<Completed> complete_bundle(std::span<const Job> jobs) const final;
  std::string bundle_name(const Job& job) const final;

 protected:
  Store& store() const { return store_; }
  const engine::Device& device() const { return device_; }
  /// The subject_label() that new instances get.
  const std::string& label() const { return label_; }
  std::string key(const Job& job) const { return job.key(device_); }

  bool keeps_weights(const Job& job) const;
  std::optional<Outcomes> stored_outcomes(const Job& job, const Instance& instance,
                                          std::size_t set) const;
  /// Drops the outputs from `outcomes` unless the job keeps them, and stores the rest.
  void store_outcomes(const Job& job, const Instance& instance, std::size_t set,
                      Outcomes& outcomes) const;
  double bytes_to_store(const Job& job, MissingWork missing, CostModel& costs) const;

 private:
  /// Completes the ordinary jobs of one bundle that could not be recalled.
  virtual std::vector<Completed> compute(std::vector<Job> jobs) const = 0;
  /// Names the bundle of an ordinary job that trains. By default, each is on its own.
  virtual std::string training_bundle(const Job& job) const { return key(job); }

  bool keeps_outputs(const Job& job) const;
  bool keeps_first_outputs(const Job& job) const;
  std::string evaluation_key(const Instance& instance, std::size_t set) const;

  const Subject& subject_;
  Store& store_;
  engine::Device device_;
  KeepWeights keep_;
  std::string loss_;
  std::string label_;
};

using TrainerFactory = std::unique_ptr<Trainer>(const Subject&, Store&, engine::Device,
                                                KeepWeights);
TrainerFactory make_engine_trainer;
/// A script and a command differ only in what their job.json holds, so they share a class.
TrainerFactory make_program_trainer;

}  // namespace deepassay
