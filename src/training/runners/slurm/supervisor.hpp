#pragma once

#include <functional>

#include "core/stopwatch.hpp"
#include "training/runners/slurm/ledger.hpp"
#include "training/runners/slurm/settings.hpp"

namespace deepassay::cluster {

/// Set for a job that does a command's work itself, and for one that carries on a detached run.
inline constexpr const char* task_variable = "DEEPASSAY_SLURM_TASK";
inline constexpr const char* run_variable = "DEEPASSAY_SLURM_RUN";

/// Ends a detached command that would have to wait. It is no error, so it is no std::exception.
struct HandedOver {};

/// Sees one command through Slurm. Detached, it never waits: it queues the same command behind its
/// tasks and ends, and that job finds their results in the store and goes on from there.
class Supervisor {
 public:
  /// Starts the run, or joins it if it has not ended.
  Supervisor(Ledger ledger, const Names& words, bool is_detached);
  /// As the job that carries it on. First queues a stand-in, in case this job is lost too.
  explicit Supervisor(Ledger ledger);

  const Ledger& ledger() const { return ledger_; }
  const Settings& settings() const { return settings_; }
  bool is_a_job() const { return is_a_job_; }
  /// Before any other use.
  void configure(Settings settings);

  /// Calls `act` with the ledger's tasks while no other process submits any, until it returns true.
  /// Throws Interrupted, RunError or HandedOver.
  void until(const std::function<bool(const std::vector<Task>&)>& act);

  /// The most tasks that work is spread over.
  std::size_t most_tasks();
  /// For `act`: how many tasks may join the living ones in one submission.
  std::size_t room(const std::vector<Task>& tasks);
  /// For `act`. `prepare` puts the tasks' files into a folder, and returns their lines for bash.
  void submit_tasks(const std::vector<Task>& tasks,
                    const std::function<std::string(const Path&)>& prepare);

  /// Records how the command ended, and takes its jobs out of the queue.
  void finish(int exit_status, const std::string& message);

 private:
  std::string script(const std::string& commands) const;
  /// False if Slurm takes no more jobs.
  bool queue_successor(const Names& awaited, bool is_delayed) const;
  void note_refusal(bool is_refused) const;
  void hand_over();
  /// Throws if Slurm will not start the tasks. False while it is too early to tell.
  bool require_progress(const std::vector<Task>& tasks) const;

  Ledger ledger_;
  Settings settings_;
  bool is_detached_ = true;
  bool is_a_job_ = false;
  bool has_stand_in_ = false;
  std::size_t site_array_size_ = 0;
  /// Halved each time that Slurm refuses so many jobs, and doubled after each pause.
  std::size_t array_limit_ = settings_.max_tasks;
  bool may_retry_at_once_ = false;
};

struct HeldJob {
  QueuedJob job;
  /// So long that it will not pass.
  bool has_lasted = false;
};

/// The job that keeps a run from making progress, if any. The caller holds the ledger's lock.
std::optional<HeldJob> watch_holds(const Ledger& ledger, const std::vector<QueuedJob>& jobs);

/// Ends a run for good, and returns how many of Slurm's jobs that took out of the queue.
std::size_t cancel_run(const Ledger& ledger);

}  // namespace deepassay::cluster
