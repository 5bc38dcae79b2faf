#include "runner/local_runner.hpp"

#include <algorithm>
#include <mutex>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "core/platform.hpp"
#include "core/stopwatch.hpp"
#include "program/program.hpp"
#include "runner/cost_model.hpp"
#include "runner/program_job.hpp"

namespace deepassay {
namespace {

Executor::Completed complete_or_crash(const Executor& executor, const Job& job) {
  try {
    return executor.complete(job);
  } catch (const Interrupted&) {
    throw;
  } catch (const RunError&) {
    throw;
  } catch (const std::bad_alloc&) {
    return {{Instance::Status::crashed, "out of memory; try fewer --jobs"}, true};
  } catch (const std::exception& error) {
    const std::string message = error.what();  // LibTorch appends a stack trace.
    return {{Instance::Status::crashed, message.substr(0, message.find('\n'))}, true};
  }
}

int workers_for(const Subject& subject, int wanted) {
  return subject.program && subject.program->runs_alone ? 1 : wanted;
}

double relative_cost(const Subject& subject, const Job& job) {
  // A row costs about three times as much to train on as to evaluate.
  double rows = job.trains() ? 3 * static_cast<double>(job.variant->recipe.epochs) *
                                   static_cast<double>(job.variant->trained_rows(subject))
                             : 0;
  for (const NamedSet& set : std::span(subject.sets).subspan(job.first_set))
    rows += static_cast<double>(set.data->rows());
  return rows;
}

}  // namespace

void LocalRunner::run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
                      const InstanceConsumer& consume) {
  const Executor executor(subject, store_, options_.device, options_.keep_weights);
  std::mutex mutex;
  std::vector<std::size_t> pending;
  const auto recall = [&](std::size_t index) {
    std::optional<Instance> instance = executor.recall(jobs[index]);
    const std::scoped_lock lock(mutex);
    if (!instance) {
      pending.push_back(index);
      return;
    }
    if (jobs[index].trains()) ++counts_.reused;
    consume(index, std::move(*instance));
  };
  for_each_index(jobs.size(), options_.workers, recall);
  if (pending.empty()) return;
  std::ranges::sort(pending);

  double total_cost = 0;
  for (const std::size_t index : pending) total_cost += relative_cost(subject, jobs[index]);
  Progress progress{.stage = stage, .total = pending.size()};
  const Stopwatch watch;
  const auto complete = [&](std::size_t position) {
    const std::size_t index = pending[position];
    Executor::Completed completed = complete_or_crash(executor, jobs[index]);
    const std::scoped_lock lock(mutex);
    if (jobs[index].trains()) ++(completed.trained ? counts_.trained : counts_.reused);
    ++progress.done;
    progress.share_done += relative_cost(subject, jobs[index]) / total_cost;
    consume(index, std::move(completed.instance));
  };
  const auto report = [&] {
    const std::scoped_lock lock(mutex);
    progress.seconds = watch.seconds();
    if (options_.on_progress) options_.on_progress(progress);
  };
  report();
  for_each_index(pending.size(), workers_for(subject, options_.workers), complete, report);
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
  int pending = 0;
  std::optional<double> program_seconds =
      subject.program ? executor.program_seconds() : std::nullopt;
  for (const Job& job : jobs) {
    throw_if_interrupted();
    if (executor.recall(job)) {
      if (job.trains()) ++estimate.instances.reused;
      continue;
    }
    const bool trains = !executor.can_skip_training(job);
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
      estimate.seconds += costs.evaluation_seconds(job.first_set) +
                          (trains ? costs.training_seconds(*job.variant) : 0);
    }
    estimate.bytes += costs.outcome_bytes(job.first_set, executor.keeps_outputs(job)) +
                      (trains && executor.keeps_weights(job) ? costs.weight_bytes() : 0);
  }
  estimate.seconds /= std::max(1, std::min({pending, estimate.workers, usable_cores()}));
  return estimate;
}

}  // namespace deepassay
