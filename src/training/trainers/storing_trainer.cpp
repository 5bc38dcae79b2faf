#include "training/trainers/storing_trainer.hpp"

#include "core/hash.hpp"
#include "training/trainers/trial_run.hpp"
#include "training/trials/trial.hpp"

namespace deepassay {

StoringTrainer::StoringTrainer(const Subject& subject, Store& store, engine::Device device,
                               KeepWeights keep)
    : subject_(subject),
      store_(store),
      device_(device),
      keep_(keep),
      loss_(to_text(subject.recipe.loss)),
      label_(subject_label(subject)) {}

// The key includes the CPU type, because retraining a job on another type gives other weights.
std::string StoringTrainer::evaluation_key(const Instance& instance, std::size_t set) const {
  return digest_of(subject_.sets[set].data->digest() + loss_ + instance.cpu);
}

bool StoringTrainer::keeps_weights(const Job& job) const {
  return job.trains() && !job.trial &&
         (keep_ == KeepWeights::all || (keep_ == KeepWeights::originals && job.original));
}

bool StoringTrainer::keeps_outputs(const Job& job) const {
  return (job.original && !job.after && !has_many_classes(subject_.task)) ||
         subject_.metric.type().needs_outputs;
}

bool StoringTrainer::keeps_first_outputs(const Job& job) const {
  return job.original && !job.after && !keeps_outputs(job);
}

std::optional<Outcomes> StoringTrainer::stored_outcomes(const Job& job, const Instance& instance,
                                                        std::size_t set) const {
  std::optional<Outcomes> outcomes = store_.load_outcomes(key(job), evaluation_key(instance, set));
  if (outcomes && outcomes->outputs.empty() && keeps_outputs(job)) return std::nullopt;
  if (!outcomes || !keeps_first_outputs(job)) return outcomes;
  // A result must not depend on whether the entry happens to have all outputs.
  outcomes->compact_to_sample(subject_.task);
  if (outcomes->first_outputs.empty()) return std::nullopt;
  return outcomes;
}

void StoringTrainer::store_outcomes(const Job& job, const Instance& instance, std::size_t set,
                                    Outcomes& outcomes) const {
  if (keeps_first_outputs(job)) {
    outcomes.compact_to_sample(subject_.task);
  } else if (!keeps_outputs(job)) {
    outcomes.compact(subject_.task);
  }
  store_.save_outcomes(key(job), evaluation_key(instance, set), outcomes);
}

std::optional<Instance> StoringTrainer::recall(const Job& job) const {
  if (job.trial) return recall_trial(job, store_);
  std::optional<Instance> instance = store_.load_instance(key(job));
  if (!instance || instance->status != Instance::Status::trained) return instance;
  instance->outcomes.resize(job.first_set);
  for (std::size_t set = job.first_set; set < job.end_of_sets(subject_); ++set) {
    std::optional<Outcomes> outcomes = stored_outcomes(job, *instance, set);
    if (!outcomes) return std::nullopt;
    instance->outcomes.push_back(std::move(*outcomes));
  }
  return instance;
}

bool StoringTrainer::has_instance(const Job& job) const {
  return (job.trial ? recall_trial(job, store_) : store_.load_instance(key(job))).has_value();
}

bool StoringTrainer::can_skip_training(const Job& job) const {
  return !job.trains() || (store_.has_weights(key(job)) && store_.load_instance(key(job)));
}

std::vector<Completed> StoringTrainer::complete_bundle(std::span<const Job> jobs) const {
  std::vector<Completed> all(jobs.size());
  std::vector<std::size_t> places;
  std::vector<Job> missing;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    // Another process or a speculative job may have stored it since the runner looked for it.
    if (std::optional<Instance> stored = recall(jobs[i])) {
      all[i] = {std::move(*stored)};
    } else if (jobs[i].trial) {
      all[i] = {complete_trial(jobs[i], store_, device_), true};
    } else {
      places.push_back(i);
      missing.push_back(jobs[i]);
    }
  }
  std::vector<Completed> computed = compute(std::move(missing));
  for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = std::move(computed[i]);
  return all;
}

std::string StoringTrainer::bundle_name(const Job& job) const {
  if (job.trial) return job.trial->bundle();
  return job.trains() ? training_bundle(job) : key(job);
}

double StoringTrainer::bytes_to_store(const Job& job, MissingWork missing, CostModel& costs) const {
  return costs.outcome_bytes(job.first_set, keeps_outputs(job)) +
         (missing == MissingWork::training && keeps_weights(job) ? costs.weight_bytes() : 0);
}

}  // namespace deepassay
