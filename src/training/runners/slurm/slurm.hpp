#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"

// Slurm's commands. All throw InputError if they are not installed, and RunError if they fail.
namespace deepassay::cluster {

/// A job, or one task of an array.
struct QueuedJob {
  std::string name;
  /// Of the whole array.
  std::string id;
  std::size_t task = 0;
  std::string state;
  std::string reason;

  bool is_alive() const;
};

/// This user's, with those that ended in the last minutes. It waits for a controller that is away.
std::vector<QueuedJob> read_queue();

/// The most tasks that the site allows in one array.
std::size_t max_array_size();

/// Whether the site runs only the jobs of accounts that its database knows.
bool enforces_accounts();

/// Of any user.
bool is_any_job_running();

enum class Answer : std::uint8_t {
  accepted,
  /// The user has as many jobs as the site allows.
  over_limit,
  /// The controller did not answer, and may or may not have the job.
  unknown,
};

/// The job starts in the script's folder, and Slurm never runs it a second time.
Answer submit(const std::string& name, const Path& script, const Names& flags);

void cancel_jobs(const Names& ids);

}  // namespace deepassay::cluster
