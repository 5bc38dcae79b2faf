#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "training/runners/slurm/slurm.hpp"

// What a store's folder `slurm/` records; docs/cluster.md gives the layout. Slurm's jobs are found
// by their names, so no moment is unrecorded in which a supervisor may die.
namespace deepassay::cluster {

/// Of Json objects. Null if the file is missing or damaged.
Json read_record(const Path& path);
void write_record(const Path& path, const Json& record);

/// One task of a submission.
struct Task {
  /// The submission's.
  Path folder;
  std::size_t index = 0;
  /// What it is to do, and those of them that need no training.
  Names keys;
  Names reused;
  /// If Slurm still knows it.
  std::optional<QueuedJob> job;

  bool is_alive() const { return job && job->is_alive(); }
  Path file(std::string_view extension) const;
  /// That of the command that it ran, if its script records one. Nothing if a signal ended it.
  std::optional<int> exit_status() const;
  /// Its last state and words, for a message.
  std::string describe_loss() const;
};

/// One command line in one folder, from its start until it has a result.
class Ledger {
 public:
  explicit Ledger(Path folder) : folder_(std::move(folder)) {}

  static Ledger of(const Path& store, const Names& words, const Path& working_folder);
  static std::vector<Ledger> all_in(const Path& store);

  const Path& folder() const { return folder_; }
  std::string id() const { return folder_.filename().string(); }
  /// Whoever changes a ledger of this store, or submits work, holds this lock.
  Path lock_file() const { return folder_.parent_path() / "lock"; }

  Json state() const { return read_record(folder_ / "run.json"); }
  bool is_running() const;
  void update(const Json& changes) const;
  /// Forgets an earlier run of the command, but for its submissions that still have a living task.
  void clear(const std::vector<QueuedJob>& queue = {}) const;

  std::string job_name(const std::string& part) const { return "deepassay-" + id() + "-" + part; }
  std::string supervisor_name() const { return job_name("next"); }
  /// The ids of the jobs that will carry it on, other than the calling one.
  Names successors(const std::vector<QueuedJob>& queue) const;
  /// The ids of the living jobs whose names start so, each once.
  static Names living(const std::vector<QueuedJob>& queue, const std::string& name);

  /// A new folder that records these tasks. Its name ends that of their job.
  Path add_submission(const std::vector<Task>& tasks) const;
  /// Its own, oldest first, and then the living ones of the store's other runs.
  std::vector<Task> tasks(const std::vector<QueuedJob>& queue) const;
  bool owns(const Task& task) const { return task.folder.parent_path() == folder_; }

 private:
  Path folder_;
};

}  // namespace deepassay::cluster
