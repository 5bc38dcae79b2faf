#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/fields.hpp"
#include "training/runners/slurm/slurm.hpp"

// This file decides which of Slurm's reasons for a pending job mean that waiting is of no use.
namespace deepassay::cluster {

/// Why a job does not start. Later values are more certain to last.
enum class Hold : std::uint8_t {
  /// The job waits for its turn, for nodes, for the end of maintenance, or at its user's wish.
  none,
  /// Slurm 23.11 without its database calls every account invalid, and starts the job all the same.
  invalid_account,
  /// Only an administrator can lift a spent allocation, a hold, or an inactive partition.
  by_the_site,
  /// The job asks for something that the site never grants.
  bad_request
};

Hold hold_on(const QueuedJob& job);

/// The hold that was last seen, and since when.
struct HoldRecord {
  std::string seen;
  double since = 0;

  void declare(Fields& fields) {
    fields("seen", seen, "The job, the number of pending tasks and the reason");
    fields("since", since, "When that was first seen, in seconds since 1970");
  }
  bool operator==(const HoldRecord&) const = default;
};

/// Tracks how long one hold has kept a run's jobs from making any progress.
class HoldWatch {
 public:
  /// Goes on from another watch's record(), as one process after another watches a detached run.
  explicit HoldWatch(std::optional<HoldRecord> record = std::nullopt)
      : record_(std::move(record)) {}

  /// Notes what the queue shows at `now`, in seconds, and returns the job with the worst hold.
  /// While any job runs only a bad request counts, since that job's end may free what the others
  /// need.
  std::optional<QueuedJob> look(const std::vector<QueuedJob>& jobs, double now);

  /// Returns whether the hold on the job from look() has lasted too long to be temporary.
  bool has_lasted(const QueuedJob& job, double now) const;

  const std::optional<HoldRecord>& record() const { return record_; }

 private:
  std::optional<HoldRecord> record_;
};

/// Whether a job that Slurm holds for an invalid account may only be waiting for a free node.
bool may_wait_for_a_node(const QueuedJob& job);

/// Returns a message with Slurm's reason, and what to do about it.
std::string describe_hold(const QueuedJob& job);

}  // namespace deepassay::cluster
