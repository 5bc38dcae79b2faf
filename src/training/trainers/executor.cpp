#include "training/trainers/executor.hpp"

#include "core/hash.hpp"
#include "core/mapping.hpp"
#include "core/platform.hpp"
#include "project/program/program.hpp"
#include "training/trainers/program_job.hpp"

namespace deepassay {
namespace {

/// The trainings that give a bundle's jobs: one for each replicate, as long as its longest job.
class Runs {
 public:
  Runs(const Subject& subject, std::span<const Job> jobs, const engine::Device& device) {
    std::map<std::size_t, std::map<std::int64_t, const Job*>> by_replicate;
    for (const Job& job : jobs) by_replicate[job.replicate][job.variant->recipe.epochs] = &job;
    for (const auto& [replicate, by_epochs] : by_replicate) {
      engine::Training training = by_epochs.rbegin()->second->training(subject);
      for (const auto& [epochs, job] : by_epochs) training.earlier_ends.push_back(epochs);
      training.earlier_ends.pop_back();
      trainings_.push_back(std::move(training));
    }
    results_ = engine::train_together(trainings_, device);
  }

  const engine::Trained& of(const Job& job) const {
    const auto run = std::ranges::find(trainings_, job.replicate, &engine::Training::replicate);
    const engine::Trained& whole = results_[run - trainings_.begin()];
    const auto end = std::ranges::find(run->earlier_ends, job.variant->recipe.epochs);
    return end == run->earlier_ends.end() ? whole : whole.earlier[end - run->earlier_ends.begin()];
  }

 private:
  std::vector<engine::Training> trainings_;
  std::vector<engine::Trained> results_;
};

}  // namespace

Executor::Executor(const Subject& subject, Store& store, engine::Device device, KeepWeights keep)
    : subject_(subject),
      store_(store),
      device_(device),
      keep_(keep),
      loss_(to_text(subject.recipe.loss)),
      label_(subject_label(subject)) {}

// With the CPU, because a job that is trained again on another type gives other weights.
std::string Executor::evaluation(const Instance& instance, std::size_t set) const {
  return digest_of(subject_.sets[set].data->digest() + loss_ + instance.cpu);
}

bool Executor::keeps_weights(const Job& job) const {
  return job.trains() &&
         (keep_ == KeepWeights::all || (keep_ == KeepWeights::originals && job.original));
}

bool Executor::keeps_outputs(const Job& job) const {
  return (job.original && !job.after) || subject_.metric.type().needs_outputs;
}

std::optional<Outcomes> Executor::stored_outcomes(const Job& job, const Instance& instance,
                                                  std::size_t set) const {
  std::optional<Outcomes> outcomes =
      store_.load_outcomes(job.key(device_), evaluation(instance, set));
  if (outcomes && outcomes->outputs.empty() && keeps_outputs(job)) return std::nullopt;
  return outcomes;
}

std::optional<Instance> Executor::recall(const Job& job) const {
  std::optional<Instance> instance = store_.load_instance(job.key(device_));
  if (!instance || instance->status != Instance::Status::trained) return instance;
  instance->outcomes.resize(job.first_set);
  for (std::size_t set = job.first_set; set < job.end_of_sets(subject_); ++set) {
    std::optional<Outcomes> outcomes = stored_outcomes(job, *instance, set);
    if (!outcomes) return std::nullopt;
    instance->outcomes.push_back(std::move(*outcomes));
  }
  return instance;
}

bool Executor::can_skip_training(const Job& job) const {
  return !job.trains() ||
         (store_.has_weights(job.key(device_)) && store_.load_instance(job.key(device_)));
}

void Executor::evaluate_sets(const Job& job, const TrainedModel& model, Instance& instance) const {
  instance.outcomes.resize(job.first_set);
  for (std::size_t set = job.first_set; set < job.end_of_sets(subject_); ++set) {
    std::optional<Outcomes> outcomes = stored_outcomes(job, instance, set);
    if (!outcomes) {
      outcomes = engine::evaluate({model.graph, model.weights, subject_.task, subject_.recipe.loss},
                                  DataView::of(subject_.sets[set].data), device_);
      if (!keeps_outputs(job)) outcomes->compact(subject_.task);
      require_mapped_files_unchanged();
      store_.save_outcomes(job.key(device_), evaluation(instance, set), *outcomes);
    }
    instance.outcomes.push_back(std::move(*outcomes));
  }
}

std::optional<Weights> Executor::stored_weights(const Job& job) const {
  std::optional<Weights> weights = store_.load_weights(job.key(device_));
  if (weights) weights->insert(job.variant->fixed.begin(), job.variant->fixed.end());
  return weights;
}

Weights Executor::weights(const Job& job) const {
  if (!job.file_digest.empty()) return subject_.file_weights;
  const Job parent = job.parent();
  if (std::optional<Weights> stored = stored_weights(parent)) return std::move(*stored);
  std::unique_lock lock(retrained_mutex_);
  std::shared_future<Weights>& entry = retrained_[parent.key(device_)];
  if (!entry.valid())
    entry = std::async(std::launch::deferred, [this, parent] {
      return engine::train(parent.training(subject_), device_).weights;
    });
  const std::shared_future<Weights> retrained = entry;
  lock.unlock();
  return retrained.get();
}

// Its weights are not stored, since they are quickly made again.
Instance Executor::complete_untrained(const Job& job) const {
  TrainedModel model{job.variant->graph, weights(job)};
  if (job.after) model = apply_edit(*job.after->edit, std::move(model), job.after->stream);
  Instance instance{.cpu = cpu_type(), .subject = label_};
  evaluate_sets(job, model, instance);
  store_.save_instance(job.key(device_), instance);
  return instance;
}

std::optional<double> Executor::program_seconds() const {
  if (const std::optional<Instance> first =
          store_.load_instance(original_jobs(subject_, 1)[0].key(device_)))
    return first->seconds;
  const Json& survey = subject_.program->description;
  return survey.contains("seconds") ? std::optional(survey.at("seconds").get<double>())
                                    : std::nullopt;
}

std::optional<double> Executor::time_limit(const Job& job) const {
  constexpr double allowance_for_starting = 10;
  const Program& program = *subject_.program;
  if (program.timeout) return program.timeout;
  const std::optional<double> usual = program_seconds();
  if (!usual) return std::nullopt;
  return allowance_for_starting +
         (program.time_factor * *usual * std::max(1.0, relative_work(subject_, *job.variant)));
}

Executor::Completed Executor::complete_by_program(const Job& job) const {
  const std::string key = job.key(device_);
  const std::optional<Instance> stored = store_.load_instance(key);
  if (stored && stored->status != Instance::Status::trained) return {*stored};
  ProgramRequest request{.name = key, .time_limit = time_limit(job)};
  if (stored) request.weights = store_.load_weights(key).value_or(Weights());
  const bool trains = request.weights.empty();
  request.wants_weights = trains && keeps_weights(job);
  if (!trains) request.stop_after_steps = 0;
  ProgramResult result = run_program_job(subject_, job, request);
  Instance instance = std::move(result.instance);
  instance.subject = label_;
  if (instance.has_failed()) return {instance, trains};
  if (stored && !trains) {
    instance.curve = stored->curve;
    instance.cpu = stored->cpu;
  }
  require_mapped_files_unchanged();
  subject_.program->require_files_unchanged();
  if (!result.weights.empty()) store_.save_weights(key, result.weights);
  for (std::size_t set = job.first_set; set < instance.outcomes.size(); ++set) {
    if (!keeps_outputs(job)) instance.outcomes[set].compact(subject_.task);
    store_.save_outcomes(key, evaluation(instance, set), instance.outcomes[set]);
  }
  if (trains) store_.save_instance(key, instance);
  return {std::move(instance), trains};
}

std::optional<Executor::Completed> Executor::complete_without_training(const Job& job) const {
  // Another process, or work that was done ahead, may have stored it since it was looked for.
  if (std::optional<Instance> whole = recall(job)) return Completed{std::move(*whole)};
  if (subject_.program) return complete_by_program(job);
  if (!job.trains()) return Completed{complete_untrained(job)};
  std::optional<Instance> stored = store_.load_instance(job.key(device_));
  const std::optional<Weights> weights = stored ? stored_weights(job) : std::nullopt;
  if (!stored || !weights) return std::nullopt;
  evaluate_sets(job, {job.variant->graph, *weights}, *stored);
  return Completed{std::move(*stored)};
}

std::vector<Job> Executor::missing_stages(std::span<const Job> jobs) const {
  std::vector<Job> missing;
  for (const Job& job : jobs) {
    for (const Job& stage : job.stage_jobs()) {
      if (keeps_weights(stage) && !can_skip_training(stage)) missing.push_back(stage);
    }
  }
  return missing;
}

Instance Executor::store_trained(const Job& job, const engine::Trained& trained) const {
  Instance instance{
      .status = trained.divergence ? Instance::Status::diverged : Instance::Status::trained,
      .reason = trained.divergence.value_or(""),
      .curve = trained.curve,
      .cpu = cpu_type(),
      .subject = label_};
  if (!trained.divergence && keeps_weights(job)) {
    Weights changed = trained.weights;
    std::erase_if(changed,
                  [&](const auto& entry) { return job.variant->fixed.contains(entry.first); });
    store_.save_weights(job.key(device_), changed);
  }
  store_.save_instance(job.key(device_), instance);
  return instance;
}

std::vector<Executor::Completed> Executor::complete(std::span<const Job> jobs) const {
  std::vector<Completed> all(jobs.size());
  std::vector<std::size_t> places;
  std::vector<Job> wanted;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (std::optional<Completed> completed = complete_without_training(jobs[i])) {
      all[i] = std::move(*completed);
    } else {
      places.push_back(i);
      wanted.push_back(jobs[i]);
    }
  }
  if (wanted.empty()) return all;
  std::ranges::move(missing_stages(wanted), std::back_inserter(wanted));
  const Runs runs(subject_, wanted, device_);
  require_mapped_files_unchanged();
  // All are saved before any is evaluated, so that a stop from then on costs no training.
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    Instance instance = store_trained(wanted[i], runs.of(wanted[i]));
    if (i < places.size()) all[places[i]] = {std::move(instance), true};
  }
  for (const std::size_t i : places) {
    if (const engine::Trained& trained = runs.of(jobs[i]); !trained.divergence)
      evaluate_sets(jobs[i], {jobs[i].variant->graph, trained.weights}, all[i].instance);
  }
  return all;
}

Executor::Completed Executor::complete(const Job& job) const {
  return std::move(complete(std::span(&job, 1))[0]);
}

}  // namespace deepassay
