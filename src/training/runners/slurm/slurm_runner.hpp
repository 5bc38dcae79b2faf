#pragma once

#include "training/runners/local_runner.hpp"
#include "training/runners/slurm/order.hpp"
#include "training/runners/slurm/supervisor.hpp"

namespace deepassay::cluster {

/// Packs the jobs that the store cannot answer into Slurm's tasks, and reads their results from it.
class SlurmRunner final : public Runner {
 public:
  SlurmRunner(std::function<Supervisor&()> supervisor, Store& store,
              const LocalRunner::Options& options, TaskProject project)
      : supervisor_(std::move(supervisor)),
        store_(store),
        options_(options),
        project_(std::move(project)),
        local_(store, options) {}

  void run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
           const InstanceConsumer& consume) override;
  void revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
               const GroupConsumer& consume) override {
    local_.revisit(subject, groups, consume);
  }
  Estimate estimate(const Subject& subject, std::span<const Job> jobs) override {
    return local_.estimate(subject, jobs);
  }
  RunCounts counts() const override { return counts_; }

 private:
  class Round;

  /// This is called only when there are jobs to run.
  std::function<Supervisor&()> supervisor_;
  Store& store_;
  LocalRunner::Options options_;
  TaskProject project_;
  LocalRunner local_;
  RunCounts counts_;
  std::set<std::string> counted_;
};

/// Runs a task's jobs, and adds a line to the task's report as each one finishes.
void perform(const SlurmTask& task, const Subject& subject, const engine::Device& device,
             Runner& runner);

std::size_t count_finished(const SlurmTask& task);

}  // namespace deepassay::cluster
