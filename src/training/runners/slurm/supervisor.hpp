#pragma once

#include <functional>

#include "core/stopwatch.hpp"
#include "training/runners/slurm/ledger.hpp"
#include "training/runners/slurm/settings.hpp"

namespace deepassay::cluster {

/// These are set in a job that does a command's work, and in one that continues a detached run.
inline constexpr const char* task_variable = "DEEPASSAY_SLURM_TASK";
inline constexpr const char* run_variable = "DEEPASSAY_SLURM_RUN";

/// Ends a detached command that would have to wait. It is no error, so it is no std::exception.
struct HandedOver {};

/// Sees one command through Slurm. Detached, it never waits: it queues the same command behind its
/// tasks and ends, and that job finds their results in the store and goes on from there.
///
/// It keeps these invariants:
/// - All that matters is in the store, the ledger and Slurm's queue, and none of it in memory. Any
///   process can therefore join or resume a run by giving the same command.
/// - Reading the queue, deciding what is missing and submitting it happen under the store's one
///   lock, so two commands never submit the same job.
/// - While a detached run is unfinished, a successor job is in the queue. A supervisor queues a
///   backup before it works, and replaces that when it hands over. Successors share one name, so
///   Slurm runs them one at a time.
/// - Slurm never requeues our jobs. Lost work is submitted again from here, at most `retries`
/// times.
class Supervisor {
 public:
  /// Starts the run, or joins it if it has not ended.
  Supervisor(Ledger ledger, const Names& words, bool is_detached);
  /// Continues a detached run, as its successor job. It first queues a backup, in case this job is
  /// lost too.
  explicit Supervisor(Ledger ledger);

  const Ledger& ledger() const { return ledger_; }
  const SlurmSettings& settings() const { return settings_; }
  bool is_a_job() const { return is_a_job_; }
  /// This must be called before any other member function.
  void configure(SlurmSettings settings);

  /// Calls `act` with the ledger's tasks while no other process submits any, until it returns true.
  /// Throws Interrupted, RunError or HandedOver.
  void until(const std::function<bool(const std::vector<SlurmTask>&)>& act);

  /// The most tasks that work is spread over.
  std::size_t most_tasks();
  /// Tells `act` how many tasks one submission may add to those that are still alive.
  std::size_t room(const std::vector<SlurmTask>& tasks);
  /// `act` calls this. `prepare` writes the tasks' files to a folder and returns their bash lines.
  void submit_tasks(const std::vector<SlurmTask>& tasks,
                    const std::function<std::string(const Path&)>& prepare);

  /// Records how the command ended, and takes its jobs out of the queue.
  void finish(int exit_status, const std::string& message);

 private:
  std::string script(const std::string& commands) const;
  /// Returns false if Slurm takes no more jobs.
  bool queue_successor(const Names& awaited, bool is_delayed) const;
  void note_refusal(bool is_refused) const;
  void hand_over();
  /// Throws if Slurm will not start the tasks. Returns false while it is too early to tell.
  bool require_progress(const std::vector<SlurmTask>& tasks) const;

  Ledger ledger_;
  SlurmSettings settings_;
  bool is_detached_ = true;
  bool is_a_job_ = false;
  bool has_backup_ = false;
  std::size_t site_array_size_ = 0;
  /// The limit halves whenever Slurm refuses an array this large, and doubles after each pause.
  std::size_t array_limit_ = settings_.max_tasks;
  bool may_retry_at_once_ = false;
};

struct HeldJob {
  QueuedJob job;
  /// The hold has lasted so long that it will not pass.
  bool has_lasted = false;
};

/// Returns the job that keeps a run from making progress, if any. The caller holds the ledger's
/// lock.
std::optional<HeldJob> watch_holds(const Ledger& ledger, const std::vector<QueuedJob>& jobs);

/// Ends a run for good, and returns how many of Slurm's jobs that took out of the queue.
std::size_t cancel_run(const Ledger& ledger);

}  // namespace deepassay::cluster
