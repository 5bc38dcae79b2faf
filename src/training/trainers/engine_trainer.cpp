#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>
#include <mutex>

#include "core/interrupt.hpp"
#include "core/mapping.hpp"
#include "core/platform.hpp"
#include "training/trainers/feature_cache.hpp"
#include "training/trainers/storing_trainer.hpp"
#include "training/trials/trial.hpp"

namespace deepassay {
namespace {

/// Runs the trainings that a bundle's jobs need: one for each replicate, as long as its longest
/// job. The shorter jobs take the state of that training after their own number of epochs.
class BundleTrainings {
 public:
  BundleTrainings(const Subject& subject, std::span<const Job> jobs, FeatureCache& features) {
    std::map<std::size_t, std::map<std::int64_t, const Job*>> by_replicate;
    for (const Job& job : jobs) by_replicate[job.replicate][job.variant->recipe.epochs] = &job;
    for (const auto& [replicate, by_epochs] : by_replicate) {
      engine::Training training = by_epochs.rbegin()->second->training(subject);
      for (const auto& [epochs, job] : by_epochs) training.earlier_ends.push_back(epochs);
      training.earlier_ends.pop_back();
      trainings_.push_back(std::move(training));
    }
    results_ = features.train_together(trainings_);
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

/// Trains the subject's graph and recipe on our own engine.
class EngineTrainer final : public StoringTrainer {
 public:
  using StoringTrainer::StoringTrainer;

  Weights weights(const Job& job) const override {
    if (!job.file_digest.empty()) return subject().file_weights;
    const Job parent = job.parent();
    if (std::optional<Weights> stored = stored_weights(parent)) return std::move(*stored);
    std::unique_lock lock(mutex_);
    std::shared_future<Weights>& entry = retrained_[key(parent)];
    if (!entry.valid())
      entry = std::async(std::launch::deferred, [this, parent] {
        return features_.train_together({parent.training(subject())})[0].weights;
      });
    const std::shared_future<Weights> retrained = entry;
    lock.unlock();
    return retrained.get();
  }

  std::shared_ptr<const Model> model(const Job& job,
                                     std::vector<engine::ProbedLayer> layers) const override {
    return load_model(subject(), edited_model(job), {std::move(layers), device()});
  }

  std::optional<double> training_seconds() const override {
    if (!subject().has_training_set) return std::nullopt;
    return CostModel(subject(), device()).training_seconds(Variant::of(subject(), {}));
  }

  Cost estimate(std::span<const Job> jobs, std::span<const MissingWork> missing) const override {
    CostModel costs(subject(), device());
    Cost cost;
    // A bundle takes as long as its longest training.
    std::map<std::string, double> bundle_seconds;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      throw_if_interrupted();
      if (missing[i] == MissingWork::nothing) continue;
      const Job& job = jobs[i];
      cost.seconds += costs.evaluation_seconds(job.first_set, job.trains());
      cost.bytes += bytes_to_store(job, missing[i], costs);
      if (missing[i] != MissingWork::training) continue;
      double& longest = bundle_seconds[bundle_name(job)];
      longest = std::max(longest,
                         costs.training_seconds(*job.variant) * (job.trial ? job.trial->work : 1));
    }
    for (const auto& [name, seconds] : bundle_seconds) cost.seconds += seconds;
    if (!bundle_seconds.empty()) cost.seconds += costs.feature_seconds();
    return cost;
  }

 private:
  TrainedModel edited_model(const Job& job) const {
    TrainedModel trained{job.variant->graph, weights(job)};
    return job.after ? apply_edit(*job.after->edit, std::move(trained), job.after->stream)
                     : trained;
  }

  void evaluate_sets(const Job& job, const TrainedModel& model, Instance& instance) const {
    instance.outcomes.resize(job.first_set);
    for (std::size_t set = job.first_set; set < job.end_of_sets(subject()); ++set) {
      std::optional<Outcomes> outcomes = stored_outcomes(job, instance, set);
      if (!outcomes) {
        const engine::Evaluation evaluation{model.graph, model.weights, subject().task,
                                            subject().recipe.loss};
        const DataView data = DataView::of(subject().sets[set].data);
        // An edit may change the backbone, whose features would then serve only once.
        outcomes = job.trains() ? features_.evaluate(evaluation, data)
                                : engine::evaluate(evaluation, data, device());
        store_outcomes(job, instance, set, *outcomes);
      }
      instance.outcomes.push_back(std::move(*outcomes));
    }
  }

  std::optional<Weights> stored_weights(const Job& job) const {
    std::optional<Weights> weights = store().load_weights(key(job));
    if (weights) weights->insert(job.variant->fixed.begin(), job.variant->fixed.end());
    return weights;
  }

  std::optional<Instance> complete_without_training(const Job& job) const {
    if (!job.trains()) {
      // An edited model's weights are not stored, since the edit is quickly made again.
      Instance instance{.cpu = cpu_type(), .subject = label()};
      evaluate_sets(job, edited_model(job), instance);
      store().save_instance(key(job), instance);
      return instance;
    }
    std::optional<Instance> stored = store().load_instance(key(job));
    const std::optional<Weights> weights = stored ? stored_weights(job) : std::nullopt;
    if (!stored || !weights) return std::nullopt;
    evaluate_sets(job, {job.variant->graph, *weights}, *stored);
    return stored;
  }

  Instance store_trained(const Job& job, const engine::Trained& trained) const {
    Instance instance{
        .status = trained.divergence ? Instance::Status::diverged : Instance::Status::trained,
        .reason = trained.divergence.value_or(""),
        .curve = trained.curve,
        .cpu = cpu_type(),
        .subject = label()};
    if (!trained.divergence && keeps_weights(job)) {
      Weights changed = trained.weights;
      std::erase_if(changed,
                    [&](const auto& entry) { return job.variant->fixed.contains(entry.first); });
      store().save_weights(key(job), changed);
    }
    store().save_instance(key(job), instance);
    return instance;
  }

  std::vector<Completed> compute(std::vector<Job> jobs) const override {
    std::vector<Completed> all(jobs.size());
    std::vector<std::size_t> places;
    std::vector<Job> wanted;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (std::optional<Instance> instance = complete_without_training(jobs[i])) {
        all[i] = {std::move(*instance)};
      } else {
        places.push_back(i);
        wanted.push_back(jobs[i]);
      }
    }
    if (wanted.empty()) return all;
    for (const std::size_t i : places) {
      for (const Job& stage : jobs[i].stage_jobs()) {
        if (keeps_weights(stage) && !can_skip_training(stage)) wanted.push_back(stage);
      }
    }
    const BundleTrainings runs(subject(), wanted, features_);
    require_mapped_files_unchanged();
    // All weights are saved before any evaluation, so that an interruption loses no training.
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

  std::size_t stack_width_of(const Job& job) const {
    engine::Training training = job.training(subject());
    if (const std::optional<SplitGraph> split = split_for(training)) training.graph = split->head;
    return stack_width(training, device());
  }

  // A bundle holds the lengths of one run, and on a GPU also the replicates of one stack.
  std::string training_bundle(const Job& job) const override {
    // An extension may give each instance its own row count, so these jobs are not bundled.
    if (!job.variant->extension_edits.empty()) return key(job);
    const std::scoped_lock lock(mutex_);
    std::size_t& width = stack_widths_[job.variant->run_digest];
    if (width == 0) width = device().uses_gpu_path() ? stack_width_of(job) : 1;
    return fmt::format("{} {} {}", job.variant->run_digest, job.stream.key(),
                       job.replicate / width);
  }

  mutable FeatureCache features_{device()};
  /// The mutex guards the two caches below.
  mutable std::mutex mutex_;
  /// Weights that the store lacked, by key, so that the many edits of one model train it only once.
  mutable std::map<std::string, std::shared_future<Weights>> retrained_;
  /// How many replicates a GPU trains at once, by Variant::run_digest.
  mutable std::map<std::string, std::size_t> stack_widths_;
};

}  // namespace

std::unique_ptr<Trainer> make_engine_trainer(const Subject& subject, Store& store,
                                             engine::Device device, KeepWeights keep) {
  return std::make_unique<EngineTrainer>(subject, store, device, keep);
}

}  // namespace deepassay
