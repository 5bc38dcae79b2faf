#pragma once

#include "training/runners/local_runner.hpp"
#include "training/runners/slurm/supervisor.hpp"

namespace deepassay::cluster {

/// Packs the jobs that the store cannot answer into Slurm's tasks, and reads their results from it.
class SlurmRunner final : public Runner {
 public:
  /// `project` lets `deepassay task` open the subject that all jobs are of.
  SlurmRunner(std::function<Supervisor&()> supervisor, Store& store,
              const LocalRunner::Options& options, Json project)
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

  /// Called only when there are jobs to run.
  std::function<Supervisor&()> supervisor_;
  Store& store_;
  LocalRunner::Options options_;
  Json project_;
  LocalRunner local_;
  RunCounts counts_;
  std::set<std::string> counted_;
};

/// Does a task's jobs, and reports each beside its order.
void perform(const Task& task, const Subject& subject, const engine::Device& device,
             Runner& runner);

std::size_t count_finished(const Task& task);

}  // namespace deepassay::cluster
