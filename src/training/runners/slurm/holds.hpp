#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "training/runners/slurm/slurm.hpp"

// Which of Slurm's reasons for a pending job mean that waiting is of no use.
namespace deepassay::cluster {

/// From the mildest to the most certain.
enum class Hold : std::uint8_t {
  /// It waits for its turn, for nodes, for the end of maintenance, or because its user wants that.
  none,
  /// Slurm 23.11 without its database calls every account invalid, and starts the job all the same.
  invalid_account,
  /// Only an administrator can end it: a spent allocation, a hold, or an inactive partition.
  by_the_site,
  /// It asks for something that the site never grants.
  bad_request
};

Hold hold_on(const QueuedJob& job);

/// How long one hold has kept a run's jobs from making any progress.
class HoldWatch {
 public:
  /// From its record(), or from null. A detached run is watched by one process after another.
  explicit HoldWatch(Json record) : record_(std::move(record)) {}

  /// Notes what the queue shows at `now`, in seconds, and returns the job with the worst hold. None
  /// counts while a job runs, since its end may free what the others need, but for a bad request.
  std::optional<QueuedJob> look(const std::vector<QueuedJob>& jobs, double now);

  /// Whether the hold on the job that look() gave has lasted too long to pass.
  bool has_lasted(const QueuedJob& job, double now) const;

  const Json& record() const { return record_; }

 private:
  Json record_;
};

/// Whether a job that Slurm holds for an invalid account may only be waiting for a free node.
bool may_wait_for_a_node(const QueuedJob& job);

/// The reason, and what to do about it.
std::string describe_hold(const QueuedJob& job);

}  // namespace deepassay::cluster
