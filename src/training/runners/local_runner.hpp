#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/crew.hpp"
#include "training/runners/runner.hpp"
#include "training/runners/tally.hpp"
#include "training/trainers/executor.hpp"

namespace deepassay {

/// Of the jobs of one stage that the store could not answer.
struct Progress {
  std::string stage;
  std::size_t done = 0;
  std::size_t total = 0;
  /// By expected cost, from 0 to 1.
  double share_done = 0;
  double seconds = 0;
};

/// Runs one bundle of jobs on each of a number of threads, which share the data.
class LocalRunner final : public Runner {
 public:
  struct Options {
    int workers = 1;
    engine::Device device;
    KeepWeights keep_weights = KeepWeights::all;
    /// Called a few times a second, on the thread that called run().
    std::function<void(const Progress&)> on_progress;
  };

  LocalRunner(Store& store, Options options)
      : store_(store), options_(std::move(options)), crew_(options_.workers) {}

  void run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
           const InstanceConsumer& consume) override;
  void expect(std::vector<Job> jobs) override { expected_ = std::move(jobs); }
  void rest() override;
  void revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
               const GroupConsumer& consume) override;
  Estimate estimate(const Subject& subject, std::span<const Job> jobs) override;
  RunCounts counts() const override { return tally_.counts(); }

 private:
  /// The expected jobs.
  struct Outlook {
    std::vector<Crew::Task> tasks;
    /// By bundle. They fill the empty places of a stack that is trained anyway.
    std::map<std::string, std::vector<Job>> riders;
  };

  Outlook take_outlook(const Subject& subject);
  /// Returns what `jobs` give. The `unasked` ones are of the same bundle.
  std::vector<Executor::Completed> complete(const Executor& executor, std::vector<Job> jobs,
                                            std::span<const Job> unasked);

  Store& store_;
  Options options_;
  Tally tally_{store_, options_.device};
  std::vector<Job> expected_;
  /// Last, as its tasks use the rest.
  Crew crew_;
  Crew soloist_{1};
};

}  // namespace deepassay
