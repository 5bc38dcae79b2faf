#pragma once

#include <functional>
#include <string>

#include "runner/executor.hpp"
#include "runner/runner.hpp"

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

/// Runs one job on each of a number of threads, which share the data.
class LocalRunner final : public Runner {
 public:
  struct Options {
    int workers = 1;
    engine::Device device;
    KeepWeights keep_weights = KeepWeights::all;
    /// Called a few times a second, on the thread that called run().
    std::function<void(const Progress&)> on_progress;
  };

  LocalRunner(Store& store, Options options) : store_(store), options_(std::move(options)) {}

  void run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
           const InstanceConsumer& consume) override;
  void revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
               const GroupConsumer& consume) override;
  Estimate estimate(const Subject& subject, std::span<const Job> jobs) override;
  RunCounts counts() const override { return counts_; }

 private:
  Store& store_;
  Options options_;
  RunCounts counts_;
};

}  // namespace deepassay
