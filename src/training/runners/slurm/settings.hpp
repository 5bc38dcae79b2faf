#pragma once

#include <optional>
#include <string>

#include "project/options.hpp"

namespace deepassay::cluster {

/// The project file's section `slurm:`.
struct SlurmSettings {
  /// The flags of sbatch that every job gets.
  Names flags;
  std::optional<std::string> gpus;
  int cpus = 1;
  /// Bash runs these lines before each job.
  Names setup;
  /// The most tasks that are in the queue at once, and that run at once. Clusters limit the jobs
  /// that one user may queue, so the default is modest.
  std::size_t max_tasks = 200;
  std::optional<std::size_t> max_running;
  /// How often work is submitted again after a task was lost without finishing anything.
  std::size_t retries = 3;
  /// Quick jobs are packed until a task is expected to take this long.
  double min_task_seconds = 60;

  Names task_flags() const;
  /// Returns the flags for the short jobs that continue a detached run.
  Names supervisor_flags() const;
};

/// Returns the keys of the section `slurm:`.
Options slurm_keys();

/// Throws InputError for an unknown key or a value that is not valid.
SlurmSettings read_settings(const Setting& section);

}  // namespace deepassay::cluster
