#include "training/runners/slurm/holds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace deepassay::cluster {
namespace {

/// This allows six rounds of the backfill scheduler, which starts jobs even though Slurm 23.11
/// reports their account as invalid.
constexpr double invalid_account_seconds = 180;
/// Some sites hold every new job for a moment, until a script has approved it.
constexpr double site_hold_seconds = 30;

bool has(const QueuedJob& job, const char* part) {
  return job.reason.find(part) != std::string::npos;
}

/// Limits on minutes count past jobs too, unlike those on the minutes of running jobs.
bool has_spent_allocation(const QueuedJob& job) {
  return (has(job, "Grp") && (has(job, "Minutes") || has(job, "Wall")) && !has(job, "RunMin")) ||
         job.reason == "QOSUsageThreshold";
}

}  // namespace

// The names are those of Slurm's page "Job Reason Codes".
Hold hold_on(const QueuedJob& job) {
  static const std::set<std::string> bad_requests{
      "PartitionTimeLimit", "PartitionConfig", "BadConstraints",     "AccountNotAllowed",
      "QOSNotAllowed",      "MaxMemPerLimit",  "ReservationDeleted", "ReservationInvalid"};
  static const std::set<std::string> site_holds{"JobHeldAdmin", "JobHoldMaxRequeue",
                                                "PartitionInactive", "DependencyNeverSatisfied"};
  if (job.state != "PENDING") return Hold::none;
  // A per-job limit, such as QOSMaxWallDurationPerJobLimit, does not pass as other jobs end.
  const bool is_too_large = has(job, "Max") && (has(job, "PerJob") || has(job, "PerNode"));
  if (bad_requests.contains(job.reason) || is_too_large || has(job, "QOSMin"))
    return Hold::bad_request;
  // After a failed launch, squeue shows a sentence ending in "requeued held" in place of a code.
  if (site_holds.contains(job.reason) || has_spent_allocation(job) || has(job, "requeued held"))
    return Hold::by_the_site;
  return job.reason == "InvalidAccount" || job.reason == "InvalidQOS" ? Hold::invalid_account
                                                                      : Hold::none;
}

std::optional<QueuedJob> HoldWatch::look(const std::vector<QueuedJob>& jobs, double now) {
  const auto worst = std::ranges::max_element(jobs, {}, hold_on);
  const Hold hold = worst == jobs.end() ? Hold::none : hold_on(*worst);
  if (hold == Hold::bad_request) return *worst;
  const auto pending = std::ranges::count(jobs, "PENDING", &QueuedJob::state);
  const bool is_any_active = std::ranges::count_if(jobs, &QueuedJob::is_alive) > pending;
  if (hold == Hold::none || is_any_active) {
    // A reason may turn into None until the scheduler looks at the job again.
    if (is_any_active || std::ranges::count(jobs, "None", &QueuedJob::reason) == 0) record_.reset();
    return std::nullopt;
  }
  // A task that started between two polls changes the count, and so shows progress.
  const std::string seen = fmt::format("{} {} {}", worst->id, pending, worst->reason);
  if (!record_ || record_->seen != seen) record_ = {seen, now};
  return *worst;
}

bool HoldWatch::has_lasted(const QueuedJob& job, double now) const {
  const Hold hold = hold_on(job);
  return hold == Hold::bad_request ||
         now - (record_ ? record_->since : now) >=
             (hold == Hold::by_the_site ? site_hold_seconds : invalid_account_seconds);
}

bool may_wait_for_a_node(const QueuedJob& job) {
  return job.reason == "InvalidAccount" && !enforces_accounts() && is_any_job_running();
}

std::string describe_hold(const QueuedJob& job) {
  const auto text = [&](std::string_view verb, std::string_view advice) {
    return fmt::format("Slurm {} start the tasks, for the reason {}; {}", verb, job.reason, advice);
  };
  if (hold_on(job) == Hold::bad_request)
    return text("will never", "change the request under 'slurm', or name another partition");
  if (has_spent_allocation(job))
    return text("does not",
                "the allocation is spent, so ask for more, or name another 'account' or less "
                "'time' under 'slurm'");
  if (hold_on(job) == Hold::invalid_account)
    return text("does not", "check 'account' and 'qos' under 'slurm'");
  if (job.reason == "PartitionInactive")
    return text("does not", "name another 'partition' under 'slurm'");
  return text("does not", "ask the cluster's administrators why");
}

}  // namespace deepassay::cluster
