#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"

// These wrap Slurm's commands, and throw InputError if one is missing or RunError if it fails.
namespace deepassay::cluster {

/// A job, or one task of an array.
struct QueuedJob {
  std::string name;
  /// The tasks of an array share this id.
  std::string id;
  std::size_t task = 0;
  std::string state;
  std::string reason;

  bool is_alive() const;
};

/// Returns this user's jobs, including those that ended in the last minutes. If the controller does
/// not answer, it tries again for a while.
std::vector<QueuedJob> read_queue();

/// The most tasks that the site allows in one array.
std::size_t max_array_size();

/// Whether the site runs only the jobs of accounts that its database knows.
bool enforces_accounts();

/// Other users' jobs count too.
bool is_any_job_running();

enum class SubmitAnswer : std::uint8_t {
  accepted,
  /// The user has as many jobs as the site allows.
  over_limit,
  /// The controller did not answer, and may or may not have the job.
  unknown,
};

/// The job starts in the script's folder, and Slurm never runs it a second time.
SubmitAnswer submit(const std::string& name, const Path& script, const Names& flags);

void cancel_jobs(const Names& ids);

}  // namespace deepassay::cluster
