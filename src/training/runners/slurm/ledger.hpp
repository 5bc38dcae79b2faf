#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/fields.hpp"
#include "training/runners/slurm/holds.hpp"
#include "training/runners/slurm/slurm.hpp"

// What a store's folder `slurm/` records; docs/reference/cluster.md gives the layout. A submission
// is recorded before sbatch is called, and Slurm's jobs are found by their names and not by the ids
// that sbatch returns. So a supervisor may die at any moment without losing track of a job.
namespace deepassay::cluster {

/// A record is a JSON object. Reading gives null if the file is missing or damaged.
Json read_record(const Path& path);
void write_record(const Path& path, const Json& record);

/// One task of a submission.
struct SlurmTask {
  /// The submission's folder, which all its tasks share.
  Path folder;
  std::size_t index = 0;
  /// The keys of its jobs, and those of them that need no training.
  Names keys;
  Names reused;
  /// This is empty once Slurm no longer lists the task.
  std::optional<QueuedJob> job;

  bool is_alive() const { return job && job->is_alive(); }
  Path file(std::string_view extension) const;
  /// Returns the status of the command that it ran, or nothing if its script records none or a
  /// signal ended it.
  std::optional<int> exit_status() const;
  /// Returns "Slurm task was lost 2 times, and ...", with its last state and its last log line.
  std::string describe_loss(std::size_t losses) const;
};

/// The content of a run's run.json.
struct RunState {
  /// The status is `unknown` if the file is missing or damaged.
  enum class Status : std::uint8_t { unknown, running, done, failed, cancelled };

  int format_version = 0;
  Status status = Status::unknown;
  /// The command line without --detach, and the folder that it was given in.
  Names words;
  Path folder;
  bool detached = false;
  std::optional<std::string> stage;
  std::optional<int> exit_status;
  std::string message;
  /// Whether tasks were still alive when the run ended.
  bool left_tasks = false;
  /// The sbatch flags and the retries of the jobs that carry on a detached run.
  Names flags;
  std::size_t retries = 0;
  std::size_t lost_supervisors = 0;
  std::optional<HoldRecord> hold;
  /// The time when Slurm began to refuse more jobs, in seconds since 1970.
  std::optional<double> refused_since;

  void declare(Fields& fields);
};

inline Names enum_names(RunState::Status) {
  return {"unknown", "running", "done", "failed", "cancelled"};
}

/// The records of one run: one command line in one folder, from its start until it has a result.
class Ledger {
 public:
  explicit Ledger(Path folder) : folder_(std::move(folder)) {}

  static Ledger of(const Path& store, const Names& words, const Path& working_folder);
  static std::vector<Ledger> all_in(const Path& store);

  const Path& folder() const { return folder_; }
  std::string id() const { return folder_.filename().string(); }
  /// Whoever changes a ledger of this store, or submits work, holds this lock.
  Path lock_file() const { return folder_.parent_path() / "lock"; }

  RunState state() const;
  bool is_running() const { return state().status == RunState::Status::running; }
  void update(const std::function<void(RunState&)>& change) const;
  void set_stage(const std::string& stage) const;
  /// Forgets an earlier run of the command, but for its submissions that still have a living task.
  void clear(const std::vector<QueuedJob>& queue = {}) const;

  std::string job_name(const std::string& part) const { return "deepassay-" + id() + "-" + part; }
  std::string supervisor_name() const { return job_name("next"); }
  /// Returns the ids of the jobs that will continue this run, other than the calling job.
  Names successors(const std::vector<QueuedJob>& queue) const;
  /// Returns the distinct ids of the living jobs whose names start with `name`.
  static Names living(const std::vector<QueuedJob>& queue, const std::string& name);

  /// Makes a folder that records these tasks. Their Slurm job's name ends with the folder's.
  Path add_submission(const std::vector<SlurmTask>& tasks) const;
  /// Returns this run's tasks, oldest first, and then the living ones of the store's other runs.
  std::vector<SlurmTask> tasks(const std::vector<QueuedJob>& queue) const;
  bool owns(const SlurmTask& task) const { return task.folder.parent_path() == folder_; }

 private:
  Path folder_;
};

}  // namespace deepassay::cluster
