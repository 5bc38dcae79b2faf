#pragma once

#include <span>

#include "project/project.hpp"
#include "training/trainer.hpp"

// A submission's folder describes the work to its tasks, which run deepassay on other machines.
namespace deepassay::cluster {

/// `deepassay task` needs these to open the subject of a submission's jobs.
struct TaskProject {
  /// These three are absolute: the project file, the folder that its paths start at, and the store.
  Path path;
  Path base;
  Path store;
  /// The content to open, from file_for_tasks(). A script in it is always run by itself.
  Setting file;
  Purpose purpose = Purpose::training;
  std::uint64_t seed = 0;
  /// The device, as --device names it.
  std::string device;
  KeepWeights keep_weights = KeepWeights::all;
};

/// Returns the content that tasks open, for a project that was made from `given`.
Setting file_for_tasks(const Project& project, Setting given);

void write_task_project(const TaskProject& project, const Path& submission);
/// Returns nothing if the submission's folder has no readable record of it.
std::optional<TaskProject> read_task_project(const Path& submission);

/// Describes one task's jobs. Data that the project does not have are written to `submission`.
Json order_of(std::span<const Job> jobs, const engine::Device& device, const Path& submission);

/// Throws RunError if the jobs no longer have the keys that they were ordered with.
std::vector<Job> jobs_in(const Json& order, const Subject& subject, const engine::Device& device,
                         const Path& submission);

}  // namespace deepassay::cluster
