#include "runner/local_runner.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/platform.hpp"
#include "core/stopwatch.hpp"
#include "runner/cost_model.hpp"

namespace deepassay {
namespace {

/// Calls `work` for each index on `workers` threads, and `tick` on this one while it waits. After
/// an exception no new work starts, and it is thrown here once the work in flight has ended.
void for_each_index(std::size_t count, int workers, const std::function<void(std::size_t)>& work,
                    const std::function<void()>& tick) {
  std::atomic<std::size_t> next = 0;
  const auto take_work = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        throw_if_interrupted();
        work(index);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  while (threads.size() < std::min(count, static_cast<std::size_t>(workers))) {
    threads.push_back(std::async(std::launch::async, take_work));
  }
  for (const std::future<void>& thread : threads) {
    while (thread.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) tick();
  }
  for (std::future<void>& thread : threads) thread.get();
}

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

double relative_cost(const Subject& subject, const Job& job) {
  // A row costs about three times as much to train on as to evaluate.
  double rows = 3 * static_cast<double>(job.variant->recipe.epochs) *
                static_cast<double>(job.variant->trained_rows(subject));
  for (const NamedSet& set : subject.sets) rows += static_cast<double>(set.data->rows());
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
    ++counts_.reused;
    consume(index, std::move(*instance));
  };
  for_each_index(jobs.size(), options_.workers, recall, [] {});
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
    ++(completed.trained ? counts_.trained : counts_.reused);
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
  for_each_index(pending.size(), options_.workers, complete, report);
  report();
}

Estimate LocalRunner::estimate(const Subject& subject, std::span<const Job> jobs) {
  const Executor executor(subject, store_, options_.device, options_.keep_weights);
  CostModel costs(subject, options_.device);
  Estimate estimate{.workers = options_.workers};
  int pending = 0;
  for (const Job& job : jobs) {
    throw_if_interrupted();
    if (executor.recall(job)) {
      ++estimate.instances.reused;
      continue;
    }
    const bool trains = !executor.can_skip_training(job);
    ++(trains ? estimate.instances.trained : estimate.instances.reused);
    ++pending;
    estimate.seconds +=
        costs.evaluation_seconds() + (trains ? costs.training_seconds(*job.variant) : 0);
    estimate.bytes += costs.outcome_bytes(executor.keeps_outputs(job)) +
                      (trains && executor.keeps_weights(job) ? costs.weight_bytes() : 0);
  }
  estimate.seconds /= std::max(1, std::min({pending, options_.workers, usable_cores()}));
  return estimate;
}

}  // namespace deepassay
