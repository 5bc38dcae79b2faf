#include "training/runners/slurm/holds.hpp"

#include "formats/yaml.hpp"
#include "support/files.hpp"
#include "training/runners/slurm/settings.hpp"

namespace deepassay::cluster {
namespace {

QueuedJob pending(const std::string& reason) {
  return {.id = "7", .state = "PENDING", .reason = reason};
}

/// Whether a process that takes over from the last one gives up on these jobs.
bool gives_up(std::optional<HoldRecord>& record, const std::vector<QueuedJob>& jobs, double now) {
  HoldWatch watch(record);
  const std::optional<QueuedJob> held = watch.look(jobs, now);
  record = watch.record();
  return held && watch.has_lasted(*held, now);
}

}  // namespace

TEST(Holds, ReasonsAreReadAsSlurmDocumentsThem) {
  const std::map<Hold, Names> reasons{
      {Hold::none,
       {"None", "Priority", "Resources", "Dependency", "BeginTime", "JobHeldUser", "PartitionDown",
        "JobArrayTaskLimit", "ReqNodeNotAvail, Reserved for maintenance", "AssocGrpGRES",
        "AssocGrpCPURunMinutesLimit", "QOSGrpBillingRunMinutes", "QOSMaxJobsPerUserLimit",
        "QOSMaxGRESPerUser", "AssocMaxJobsLimit", "MaxCpuRunMinsPerAccount"}},
      {Hold::invalid_account, {"InvalidAccount", "InvalidQOS"}},
      {Hold::by_the_site,
       {"AssocGrpCPUMinutesLimit", "AssocGrpBillingMinutes", "QOSGrpGRESMinutes",
        "AssocGrpWallLimit", "JobHeldAdmin", "PartitionInactive", "launch failed requeued held"}},
      {Hold::bad_request,
       {"PartitionTimeLimit", "QOSMinGRES", "QOSMaxWallDurationPerJobLimit",
        "AssocMaxCpuMinutesPerJobLimit", "AssocMaxMemPerNode", "ReservationDeleted"}}};
  for (const auto& [hold, names] : reasons) {
    for (const std::string& name : names) EXPECT_EQ(hold_on(pending(name)), hold) << name;
  }
  EXPECT_EQ(hold_on({.state = "CANCELLED", .reason = "JobHeldAdmin"}), Hold::none);
}

TEST(Holds, AnInvalidAccountCountsOnlyOnceItHasLastedWithoutProgress) {
  const QueuedJob invalid = pending("InvalidAccount");
  std::optional<HoldRecord> record;
  EXPECT_FALSE(gives_up(record, {invalid, invalid, invalid}, 0));
  EXPECT_FALSE(gives_up(record, {invalid, invalid, invalid}, 100));
  EXPECT_FALSE(gives_up(record, {invalid, invalid}, 200));
  EXPECT_FALSE(gives_up(record, {invalid, invalid, {.state = "RUNNING"}}, 9000));
  EXPECT_FALSE(gives_up(record, {invalid, invalid}, 9100));
  EXPECT_FALSE(gives_up(record, {pending("None"), pending("None")}, 9200));
  EXPECT_TRUE(gives_up(record, {invalid, invalid}, 9300));
}

TEST(Holds, AHoldThatIsLiftedIsForgotten) {
  std::optional<HoldRecord> record;
  EXPECT_FALSE(gives_up(record, {pending("JobHeldAdmin")}, 0));
  EXPECT_FALSE(gives_up(record, {pending("Priority")}, 10));
  EXPECT_FALSE(gives_up(record, {pending("JobHeldAdmin")}, 100));
  EXPECT_TRUE(gives_up(record, {pending("JobHeldAdmin")}, 140));
  EXPECT_TRUE(gives_up(record, {pending("PartitionTimeLimit"), {.state = "RUNNING"}}, 141));
}

TEST(Holds, TheSupervisorAsksForTheGpusOfATaskButNotForItsCores) {
  const SlurmSettings settings =
      read_settings(parse_yaml("{partition: gpu, gpus: 2, cpus: 8}", "test"));
  EXPECT_THAT(settings.supervisor_flags(), ElementsAre("--gres=gpu:2", "--partition=gpu"));
  EXPECT_THAT(settings.task_flags(),
              ElementsAre("--cpus-per-task=8", "--gres=gpu:2", "--partition=gpu"));
}

}  // namespace deepassay::cluster
