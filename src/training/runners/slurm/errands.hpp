#pragma once

#include "training/runners/slurm/supervisor.hpp"

namespace deepassay::cluster {

/// A shell script that ends with one of our exit statuses.
struct Errand {
  /// Identifies its work.
  std::string key;
  Path script;
};

/// Those that Slurm has for a store at one moment.
class QueuedErrands {
 public:
  explicit QueuedErrands(const Supervisor& supervisor);

  /// Whether one has the same script with another key, so that the two would mix their files.
  bool has_other_work_for(const Errand& errand) const;

 private:
  std::map<Path, std::string> keys_;
};

/// Runs each as a task, and again if that is lost. Returns for each why it was given up, or an
/// empty text if it ended by itself.
Names run_errands(Supervisor& supervisor, const std::string& stage,
                  std::span<const Errand> errands);

std::string name_of(const Errand& errand);

/// The names of those that this run has given to Slurm so far.
std::set<std::string> submitted_errands(const Supervisor& supervisor);

}  // namespace deepassay::cluster
