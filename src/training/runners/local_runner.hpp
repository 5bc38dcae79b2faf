#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/thread_pool.hpp"
#include "training/runners/instance_counter.hpp"
#include "training/runners/runner.hpp"
#include "training/trainer.hpp"

namespace deepassay {

/// Progress counts only the jobs of one stage whose results were not in the store.
struct Progress {
  std::string stage;
  std::size_t done = 0;
  std::size_t total = 0;
  /// The fraction is weighted by the expected costs of the jobs.
  double fraction_done = 0;
  double seconds = 0;
};

/// Runs one bundle of jobs on each of a number of threads, which share the data.
///
/// An instance depends only on its job, so neither the number of threads nor their order changes a
/// result. Speculative jobs, those named by expect(), only ever write to the store: they never
/// reach a consumer and their failures are ignored, so the caller cannot tell them from an earlier
/// command's work, except in counts(). They may outlive the run() that started them, and so they
/// own their trainer and their jobs. The consumer and the progress callback are called under one
/// mutex.
class LocalRunner final : public Runner {
 public:
  struct Options {
    int workers = 1;
    engine::Device device;
    KeepWeights keep_weights = KeepWeights::all;
    /// This is called a few times a second, on the thread that called run().
    std::function<void(const Progress&)> on_progress;
  };

  LocalRunner(Store& store, Options options)
      : store_(store), options_(std::move(options)), pool_(options_.workers) {}

  void run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
           const InstanceConsumer& consume) override;
  void expect(std::vector<Job> jobs) override { expected_ = std::move(jobs); }
  void cancel_expected() override;
  void revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
               const GroupConsumer& consume) override;
  Estimate estimate(const Subject& subject, std::span<const Job> jobs) override;
  RunCounts counts() const override { return counter_.counts(); }

 private:
  /// The jobs named by expect() run speculatively in one of these two ways.
  struct SpeculativeWork {
    /// On a CPU, idle threads take these.
    std::vector<ThreadPool::WorkItem> items;
    /// On a GPU, these fill the empty places of a stack that is trained anyway, by bundle name.
    std::map<std::string, std::vector<Job>> stack_fillers;
  };

  std::unique_ptr<Trainer> trainer_for(const Subject& subject) const;
  int workers_for(const Trainer& trainer) const;
  SpeculativeWork plan_expected(const std::shared_ptr<const Trainer>& trainer);
  /// Returns the instances of `jobs` alone. The `speculative` ones are of the same bundle.
  std::vector<Completed> complete(const Trainer& trainer, std::vector<Job> jobs,
                                  std::span<const Job> speculative);

  Store& store_;
  Options options_;
  InstanceCounter counter_{options_.device};
  std::vector<Job> expected_;
  /// The pools come last, so that their threads end before the members that they use.
  ThreadPool pool_;
  /// This pool serves a trainer whose jobs cannot run in parallel.
  ThreadPool single_thread_{1};
};

}  // namespace deepassay
