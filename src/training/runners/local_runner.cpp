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
#include "project/program/program.hpp"
#include "training/runners/bundles.hpp"
#include "training/runners/cost_model.hpp"
#include "training/trainers/program_job.hpp"

namespace deepassay {
namespace {

std::vector<Executor::Completed> complete_or_crash(const Executor& executor,
                                                   std::span<const Job> jobs) {
  std::string reason;
  try {
    return executor.complete(jobs);
  } catch (const Interrupted&) {
    throw;
  } catch (const RunError&) {
    throw;
  } catch (const std::bad_alloc&) {
    reason = "out of memory; try fewer --jobs";
  } catch (const std::exception& error) {
    if (const auto failure = engine::card_failure(error)) throw RunError("{}", *failure);
    const std::string message = error.what();  // LibTorch appends a stack trace.
    reason = message.substr(0, message.find('\n'));
  }
  return {jobs.size(), Executor::Completed{Instance{Instance::Status::crashed, reason}, true}};
}

double longest_training(CostModel& costs, const std::vector<Job>& jobs) {
  double longest = 0;
  for (const Job& job : jobs) longest = std::max(longest, costs.training_seconds(*job.variant));
  return longest;
}

int workers_for(const Subject& subject, int wanted) {
  return subject.program && subject.program->runs_alone ? 1 : wanted;
}

enum class Need : std::uint8_t { nothing, evaluation, training };

std::vector<Need> needs_of(std::span<const Job> jobs, const Executor& executor, int workers) {
  std::vector<Need> needs(jobs.size(), Need::nothing);
  for_each_index(jobs.size(), workers, [&](std::size_t index) {
    throw_if_interrupted();
    if (executor.recall(jobs[index])) return;
    needs[index] = executor.can_skip_training(jobs[index]) ? Need::evaluation : Need::training;
  });
  return needs;
}

}  // namespace

std::vector<Executor::Completed> LocalRunner::complete(const Executor& executor,
                                                       std::vector<Job> jobs,
                                                       std::span<const Job> unasked) {
  const std::size_t asked = jobs.size();
  for (const Job& job : jobs) tally_.foresee(job.stage_jobs());
  tally_.foresee(unasked);
  jobs.insert(jobs.end(), unasked.begin(), unasked.end());
  try {
    std::vector<Executor::Completed> all = complete_or_crash(executor, jobs);
    tally_.count_foreseen(unasked);
    all.resize(asked);
    return all;
  } catch (const Interrupted&) {
    tally_.count_foreseen(unasked);
    throw;
  }
}

LocalRunner::Outlook LocalRunner::take_outlook(const Subject& subject) {
  std::vector<Job> jobs = std::exchange(expected_, {});
  std::erase_if(jobs, [](const Job& job) { return !job.trains(); });
  const auto executor =
      std::make_shared<Executor>(subject, store_, options_.device, options_.keep_weights);
  Outlook outlook;
  for (const Bundle& bundle :
       bundle_jobs(subject, jobs, index_range(0, jobs.size()), options_.device)) {
    if (options_.device.uses_card_path()) outlook.riders[bundle.name] = bundle.jobs_from(jobs);
    // An idle thread does not mean an idle card.
    if (options_.device.uses_card_path() || workers_for(subject, options_.workers) == 1) continue;
    outlook.tasks.push_back({bundle.name, [this, executor, own = bundle.jobs_from(jobs)] {
                               complete(*executor, {}, own);
                             }});
  }
  return outlook;
}

void LocalRunner::rest() {
  expected_.clear();
  crew_.rest();
}

void LocalRunner::run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
                      const InstanceConsumer& consume) {
  Outlook outlook = take_outlook(subject);
  const Executor executor(subject, store_, options_.device, options_.keep_weights);
  std::mutex mutex;
  std::vector<std::size_t> pending;
  for_each_index(jobs.size(), options_.workers, [&](std::size_t index) {
    std::optional<Instance> instance = executor.recall(jobs[index]);
    const std::scoped_lock lock(mutex);
    if (!instance) {
      pending.push_back(index);
      return;
    }
    tally_.count_answer(jobs[index], false);
    consume(index, std::move(*instance));
  });
  if (!pending.empty()) store_.prepare_for_writing();
  std::ranges::sort(pending);
  std::vector<Bundle> bundles = bundle_jobs(subject, jobs, pending, options_.device);
  // The longest first, so that the cores finish together.
  std::ranges::stable_sort(bundles, std::greater(), &Bundle::cost);

  double total_cost = 0;
  Progress progress{.stage = stage, .total = pending.size()};
  const Stopwatch watch;
  const auto deliver = [&](const Bundle& bundle) {
    const auto riders = outlook.riders.find(bundle.name);
    std::vector<Executor::Completed> all =
        complete(executor, bundle.jobs_from(jobs),
                 riders == outlook.riders.end() ? std::span<const Job>() : riders->second);
    const std::scoped_lock lock(mutex);
    progress.done += all.size();
    progress.share_done += bundle.cost / total_cost;
    for (std::size_t i = 0; i < all.size(); ++i) {
      tally_.count_answer(jobs[bundle.indices[i]], all[i].trained);
      consume(bundle.indices[i], std::move(all[i].instance));
    }
  };
  const auto report = [&] {
    const std::scoped_lock lock(mutex);
    progress.seconds = watch.seconds();
    if (options_.on_progress && !pending.empty()) options_.on_progress(progress);
  };
  std::vector<Crew::Task> tasks;
  tasks.reserve(bundles.size());
  for (const Bundle& bundle : bundles) {
    total_cost += bundle.cost;
    tasks.push_back({bundle.name, [&] { deliver(bundle); }});
  }
  report();
  (workers_for(subject, options_.workers) == 1 ? soloist_ : crew_)
      .run(std::move(tasks), std::move(outlook.tasks), report);
  report();
}

void LocalRunner::revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
                          const GroupConsumer& consume) {
  const Executor executor(subject, store_, options_.device, options_.keep_weights);
  // Reading is quick, and each worker holds a whole group.
  for_each_index(groups.size(), std::min(options_.workers, 4), [&](std::size_t index) {
    std::vector<Instance> instances;
    for (const Job& job : groups[index]) {
      std::optional<Instance> stored = executor.recall(job);
      instances.push_back(stored ? std::move(*stored) : executor.complete(job).instance);
    }
    consume(index, instances);
  });
}

Estimate LocalRunner::estimate(const Subject& subject, std::span<const Job> jobs) {
  const Executor executor(subject, store_, options_.device, options_.keep_weights);
  CostModel costs(subject, options_.device);
  Estimate estimate{.workers = workers_for(subject, options_.workers)};
  std::vector<std::size_t> to_train;
  int pending = 0;
  std::optional<double> program_seconds =
      subject.program ? executor.program_seconds() : std::nullopt;
  const std::vector<Need> needs = needs_of(jobs, executor, options_.workers);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const Job& job = jobs[index];
    throw_if_interrupted();
    if (needs[index] == Need::nothing) {
      if (job.trains()) ++estimate.instances.reused;
      continue;
    }
    const bool trains = needs[index] == Need::training;
    if (job.trains()) ++(trains ? estimate.instances.trained : estimate.instances.reused);
    ++pending;
    if (subject.program) {
      if (!program_seconds)
        program_seconds = run_program_job(subject, original_jobs(subject, 1)[0],
                                          {.time_limit = subject.program->timeout})
                              .instance.seconds;
      // Starting up is much of a small job, so less work is not counted as less time.
      estimate.seconds += *program_seconds * std::max(1.0, relative_work(subject, *job.variant));
    } else {
      estimate.seconds += costs.evaluation_seconds(job.first_set);
      if (trains) to_train.push_back(index);
    }
    estimate.bytes += costs.outcome_bytes(job.first_set, executor.keeps_outputs(job)) +
                      (trains && executor.keeps_weights(job) ? costs.weight_bytes() : 0);
  }
  for (const Bundle& bundle : bundle_jobs(subject, jobs, to_train, options_.device))
    estimate.seconds += longest_training(costs, bundle.jobs_from(jobs));
  estimate.seconds /= std::max(1, std::min({pending, estimate.workers, usable_cores()}));
  return estimate;
}

}  // namespace deepassay
