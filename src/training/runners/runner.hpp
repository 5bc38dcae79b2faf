#pragma once

#include <functional>
#include <span>
#include <string>

#include "training/job.hpp"

namespace deepassay {

/// Called once for each job, with its index, in any order and never twice at once.
using InstanceConsumer = std::function<void(std::size_t, Instance)>;

/// Called with the index of a group of jobs and their instances, for several groups at once.
using GroupConsumer = std::function<void(std::size_t, const std::vector<Instance>&)>;

/// These count only the jobs that train.
struct RunCounts {
  std::size_t trained = 0;
  std::size_t reused = 0;
};

/// Whether RunCounts covers this job. A trial counts only if it gave an observation.
inline bool is_counted(const Job& job, const Instance& instance) {
  return job.trains() && !(job.trial && instance.has_failed());
}

/// An estimate of what running some jobs would cost.
struct Estimate {
  RunCounts instances;
  double seconds = 0;
  double bytes = 0;
  int workers = 1;
};

/// Turns jobs into instances. Methods know nothing else of where and when that happens. One thread
/// at a time may call it.
class Runner {
 public:
  Runner() = default;
  virtual ~Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// `stage` names the jobs for people. A job that fails gives a crashed instance. Throws
  /// Interrupted, or RunError if results cannot be kept.
  virtual void run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
                   const InstanceConsumer& consume) = 0;

  /// Names jobs that the run after the next may ask for, the likeliest first. Cores that the next
  /// run leaves idle can start on them, so its subject must live until cancel_expected() or a run
  /// that has no such list.
  virtual void expect(std::vector<Job> /*jobs*/) {}  // NOLINT(performance-unnecessary-value-param)
  /// Gives up all work on expected jobs.
  virtual void cancel_expected() {}

  /// Reads back jobs that were run without a crash, a few groups at a time, so that memory
  /// does not grow with their number.
  virtual void revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
                       const GroupConsumer& consume) = 0;

  /// Times a few steps, and stores nothing.
  virtual Estimate estimate(const Subject& subject, std::span<const Job> jobs) = 0;

  /// Returns the sums over all runs so far.
  virtual RunCounts counts() const = 0;
};

}  // namespace deepassay
