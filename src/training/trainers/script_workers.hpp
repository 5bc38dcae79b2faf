#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "project/program/python_worker.hpp"
#include "training/job.hpp"

namespace deepassay {

/// Runs of the user's script that keep its model in memory and answer questions about it, as
/// hook/worker/ does. Each runs in a workspace and under the rules of a job. Threads may share
/// them.
class ScriptWorkers {
 public:
  /// The script builds the model of `job` and loads `start`, or trains it if `start` is empty.
  /// Nothing runs before the first question.
  ScriptWorkers(Subject subject, Job job, Weights start);
  ~ScriptWorkers();
  ScriptWorkers(const ScriptWorkers&) = delete;
  ScriptWorkers& operator=(const ScriptWorkers&) = delete;

  const Subject& subject() const { return subject_; }
  /// Identifies the model's code and structure, but not its weights.
  std::string digest() const;

  /// Asks a worker that has loaded `weights`. Throws Interrupted, or RunError if the script fails.
  Message ask(const Weights& weights, const Message& request);

 private:
  class Worker;

  std::unique_ptr<Worker> take();
  /// A null worker stands for one that has ended.
  void give_back(std::unique_ptr<Worker> worker);

  Subject subject_;
  Job job_;
  Weights start_;
  std::size_t most_workers_;

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Worker>> idle_;
  std::size_t running_ = 0;
  /// How long the last worker took to start. It is not set while one is starting.
  std::optional<double> starting_seconds_;
  /// How long all threads together have waited for a worker since then.
  double waited_seconds_ = 0;
};

}  // namespace deepassay
