#include "training/runners/local_runner.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "core/platform.hpp"
#include "core/stopwatch.hpp"
#include "engine/torch_messages.hpp"
#include "training/runners/bundles.hpp"

namespace deepassay {
namespace {

std::vector<Completed> complete_or_crash(const Trainer& trainer, std::span<const Job> jobs) {
  std::string reason;
  try {
    return trainer.complete_bundle(jobs);
  } catch (const Interrupted&) {
    throw;
  } catch (const RunError&) {
    throw;
  } catch (const std::bad_alloc&) {
    reason = "out of memory; try fewer --jobs";
  } catch (const std::exception& error) {
    if (const auto failure = engine::gpu_failure(error)) throw RunError("{}", *failure);
    const std::string message = error.what();  // LibTorch appends a stack trace.
    reason = message.substr(0, message.find('\n'));
  }
  return {jobs.size(), Completed{Instance{Instance::Status::crashed, reason}, true}};
}

}  // namespace

std::unique_ptr<Trainer> LocalRunner::trainer_for(const Subject& subject) const {
  return make_trainer(subject, store_, options_.device, options_.keep_weights);
}

int LocalRunner::workers_for(const Trainer& trainer) const {
  return trainer.capabilities().runs_in_parallel ? options_.workers : 1;
}

std::vector<Completed> LocalRunner::complete(const Trainer& trainer, std::vector<Job> jobs,
                                             std::span<const Job> speculative) {
  const std::size_t asked = jobs.size();
  for (const Job& job : jobs) counter_.note_unrequested(trainer, job.stage_jobs());
  counter_.note_unrequested(trainer, speculative);
  jobs.insert(jobs.end(), speculative.begin(), speculative.end());
  try {
    std::vector<Completed> all = complete_or_crash(trainer, jobs);
    counter_.count_unrequested(trainer, speculative);
    all.resize(asked);
    return all;
  } catch (const Interrupted&) {
    counter_.count_unrequested(trainer, speculative);
    throw;
  }
}

LocalRunner::SpeculativeWork LocalRunner::plan_expected(
    const std::shared_ptr<const Trainer>& trainer) {
  std::vector<Job> jobs = std::exchange(expected_, {});
  std::erase_if(jobs, [](const Job& job) { return !job.trains(); });
  SpeculativeWork work;
  for (const Bundle& bundle : bundle_jobs(*trainer, jobs, index_range(0, jobs.size()))) {
    // An idle thread does not mean an idle GPU.
    if (options_.device.uses_gpu_path()) {
      work.stack_fillers[bundle.name] = bundle.jobs_from(jobs);
    } else if (workers_for(*trainer) > 1) {
      work.items.push_back({bundle.name, [this, trainer, own = bundle.jobs_from(jobs)] {
                              complete(*trainer, {}, own);
                            }});
    }
  }
  return work;
}

void LocalRunner::cancel_expected() {
  expected_.clear();
  pool_.cancel_speculative();
}

void LocalRunner::run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
                      const InstanceConsumer& consume) {
  const std::shared_ptr<const Trainer> trainer = trainer_for(subject);
  SpeculativeWork speculative = plan_expected(trainer);
  std::mutex mutex;
  std::vector<std::size_t> pending;
  for_each_index(jobs.size(), options_.workers, [&](std::size_t index) {
    std::optional<Instance> instance = trainer->recall(jobs[index]);
    const std::scoped_lock lock(mutex);
    if (!instance) {
      pending.push_back(index);
      return;
    }
    counter_.count_requested(jobs[index], false);
    consume(index, std::move(*instance));
  });
  if (!pending.empty()) store_.prepare_for_writing();
  std::ranges::sort(pending);
  std::vector<Bundle> bundles = bundle_jobs(*trainer, jobs, pending);
  // The longest bundles start first, so that the cores finish together.
  std::ranges::stable_sort(bundles, std::greater(), &Bundle::cost);

  double total_cost = 0;
  Progress progress{.stage = stage, .total = pending.size()};
  const Stopwatch watch;
  const auto deliver = [&](const Bundle& bundle) {
    const auto fillers = speculative.stack_fillers.find(bundle.name);
    std::vector<Completed> all = complete(
        *trainer, bundle.jobs_from(jobs),
        fillers == speculative.stack_fillers.end() ? std::span<const Job>() : fillers->second);
    const std::scoped_lock lock(mutex);
    progress.done += all.size();
    progress.fraction_done += bundle.cost / total_cost;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (const Job& job = jobs[bundle.indices[i]]; is_counted(job, all[i].instance))
        counter_.count_requested(job, all[i].trained);
      consume(bundle.indices[i], std::move(all[i].instance));
    }
  };
  const auto report = [&] {
    const std::scoped_lock lock(mutex);
    progress.seconds = watch.seconds();
    if (options_.on_progress && !pending.empty()) options_.on_progress(progress);
  };
  std::vector<ThreadPool::WorkItem> tasks;
  tasks.reserve(bundles.size());
  for (const Bundle& bundle : bundles) {
    total_cost += bundle.cost;
    tasks.push_back({bundle.name, [&] { deliver(bundle); }});
  }
  report();
  (workers_for(*trainer) == 1 ? single_thread_ : pool_)
      .run(std::move(tasks), std::move(speculative.items), report);
  report();
}

void LocalRunner::revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
                          const GroupConsumer& consume) {
  const std::unique_ptr<Trainer> trainer = trainer_for(subject);
  // A few workers are enough, since reading is quick, and each holds a whole group in memory.
  for_each_index(groups.size(), std::min(options_.workers, 4), [&](std::size_t index) {
    std::vector<Instance> instances;
    for (const Job& job : groups[index]) {
      std::optional<Instance> stored = trainer->recall(job);
      instances.push_back(stored ? std::move(*stored) : trainer->complete(job).instance);
    }
    consume(index, instances);
  });
}

Estimate LocalRunner::estimate(const Subject& subject, std::span<const Job> jobs) {
  const std::unique_ptr<Trainer> trainer = trainer_for(subject);
  std::vector<MissingWork> missing(jobs.size(), MissingWork::nothing);
  for_each_index(jobs.size(), options_.workers, [&](std::size_t i) {
    throw_if_interrupted();
    if (trainer->recall(jobs[i])) return;
    missing[i] =
        trainer->can_skip_training(jobs[i]) ? MissingWork::evaluation : MissingWork::training;
  });
  const auto [seconds, bytes] = trainer->estimate(jobs, missing);
  Estimate estimate{.bytes = bytes, .workers = workers_for(*trainer)};
  if (const std::optional<int> most = trainer->most_jobs_at_once())
    estimate.workers = std::min(estimate.workers, *most);
  int pending = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (missing[i] != MissingWork::nothing) ++pending;
    if (!jobs[i].trains()) continue;
    ++(missing[i] == MissingWork::training ? estimate.instances.trained
                                           : estimate.instances.reused);
  }
  estimate.seconds = seconds / std::max(1, std::min({pending, estimate.workers, usable_cores()}));
  return estimate;
}

}  // namespace deepassay
