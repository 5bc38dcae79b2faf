// Work that a campaign saves, which must change no result.
#include "methods/mutation/planned.hpp"
#include "methods/mutation/summary.hpp"
#include "training/runners/bundles.hpp"
#include "training/runners/local_runner.hpp"

namespace deepassay::mutation {
namespace {

struct Finished {
  Json result;
  RunCounts counts;
  std::size_t outcome_files;
  std::size_t instance_files;
};

Finished finish(const std::string& section, const LocalRunner::Options& options,
                const Json& changes = Json::object()) {
  Planned planned(section, changes);
  Store store(planned.folder / "store");
  LocalRunner runner(store, options);
  const Json result =
      result_json(campaign_result(planned.plan, run_campaign(planned.plan, runner)));
  return {result, runner.counts(), files_ending(planned.folder / "store", ".outcomes").size(),
          files_ending(planned.folder / "store", ".instance").size()};
}

std::vector<Job> jobs_of(const Plan& plan, std::size_t instances) {
  std::vector<Job> jobs;
  for (const Mutant& mutant : plan.mutants())
    std::ranges::move(plan.jobs(mutant, instances), std::back_inserter(jobs));
  return jobs;
}

std::size_t count_bundles(const Plan& plan, std::size_t instances, const engine::Device& device) {
  const std::vector<Job> jobs = jobs_of(plan, instances);
  const Scratch folder;
  Store store(folder / "store");
  return bundle_jobs(*make_trainer(plan.subject(), store, device), jobs,
                     index_range(0, jobs.size()))
      .size();
}

/// Notes the jobs of each round, and the one that a spare core would start on.
struct GuessRecorder final : Runner {
  struct Round {
    Names asked;
    std::string first_guess;
  };

  explicit GuessRecorder(Store& store) : local(store, {}) {}

  void expect(std::vector<Job> jobs) override { guess = jobs.empty() ? "" : jobs[0].key({}); }
  void run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
           const InstanceConsumer& consume) override {
    rounds[stage].first_guess = guess;
    for (const Job& job : jobs) rounds[stage].asked.push_back(job.key({}));
    local.run(subject, jobs, stage, consume);
  }
  void revisit(const Subject& subject, std::span<const std::vector<Job>> groups,
               const GroupConsumer& consume) override {
    local.revisit(subject, groups, consume);
  }
  Estimate estimate(const Subject& subject, std::span<const Job> jobs) override {
    return local.estimate(subject, jobs);
  }
  RunCounts counts() const override { return local.counts(); }

  LocalRunner local;
  std::string guess;
  std::map<std::string, Round> rounds;
};

}  // namespace

TEST(Savings, EpochMutantsAreSnapshotsOfOneRun) {
  const Planned planned("{operators: {change_epochs: [1, 2, 3], change_label: [50]}}");
  EXPECT_EQ(count_bundles(planned.plan, 4, {}), 4U + 4U);
  EXPECT_EQ(count_bundles(planned.plan, 12, {.gpu_path = true}), 2U + 2U);

  const Json together = finish("{operators: {change_epochs: [1, 2, 3]}}", {}).result["mutants"];
  for (const Json& mutant : together) {
    const Json alone =
        finish("{operators: {change_epochs: [" + mutant["value"].dump() + "]}}", {}).result;
    EXPECT_EQ(alone["mutants"][0]["sets"]["test"]["values"], mutant["sets"]["test"]["values"]);
    EXPECT_EQ(mutant["sets"]["test"]["values"].size(), 20U);
  }
}

TEST(Savings, ASearchOverEpochsReadsLaterProbesFromEarlierRuns) {
  const std::string section = "{search: binary, operators: {change_epochs: all}}";
  const Json slow{{"training", {{"epochs", 16}, {"learning_rate", 0.01}}}};
  const Finished kept = finish(section, {}, slow);
  const Finished unkept = finish(section, {.keep_weights = KeepWeights::none}, slow);
  EXPECT_EQ(kept.result, unkept.result);
  EXPECT_EQ(kept.counts.trained, unkept.counts.trained);
  EXPECT_EQ(kept.counts.reused, 0U);
  EXPECT_GT(kept.instance_files, kept.counts.trained) << "stages that the search never reached";

  const Planned planned("{operators: {change_epochs: [1, 2, 3]}}");
  const std::vector<Job> jobs = jobs_of(planned.plan, 1);
  Job middle = jobs[1];
  middle.stages = {jobs[0].variant, jobs[2].variant};
  Store store(planned.folder / "store");
  const auto trainer = make_trainer(planned.subject, store, {});
  EXPECT_TRUE(trainer->complete(middle).trained);
  for (const Job& job : jobs) EXPECT_FALSE(trainer->complete(job).trained);
}

TEST(Savings, EarlyStoppingScoresMutantsOnTheTestSetAlone) {
  const Finished early =
      finish("{instances: 8, early_stop: true, operators: {change_label: [5, 90]}}", {});
  EXPECT_EQ(early.outcome_files, early.counts.trained + 8) << "only originals have both sets";
}

TEST(Savings, WorkingAheadChangesNoResult) {
  const std::string section =
      "{instances: 12, early_stop: true, search: binary, operators: {change_label: all, "
      "delete_training_data: all, change_batch_size: [100]}}";
  for (const engine::Device device : {engine::Device{}, engine::Device{.gpu_path = true}}) {
    const Finished alone = finish(section, {.device = device});
    const Finished ahead = finish(section, {.workers = 7, .device = device});
    EXPECT_EQ(alone.result, ahead.result);
    EXPECT_EQ(ahead.counts.trained, ahead.instance_files);
    EXPECT_EQ(ahead.counts.reused, 0U);
    if (!device.gpu_path) continue;
    const Finished unstacked = finish(section, {});
    EXPECT_GT(alone.counts.trained, unstacked.counts.trained) << "a stack's places stayed empty";
  }
}

TEST(Savings, SpareCoresStartOnASearchsFirstTwoProbes) {
  Planned planned(
      "{instances: 12, early_stop: true, search: binary, operators: {change_label: all}}");
  Store store(planned.folder / "store");
  GuessRecorder runner(store);
  run_campaign(planned.plan, runner);
  const auto& extreme = runner.rounds.at("search round 1, round 1");
  EXPECT_EQ(runner.rounds.at("mutants, round 1").first_guess, extreme.asked.at(0));
  EXPECT_EQ(extreme.first_guess, runner.rounds.at("search round 2, round 1").asked.at(0));
}

TEST(Savings, EveryOperatorTrainsOnAGpusPathAsOnTheCpu) {
  const std::string section = "{instances: 2, allow_weak_original: true}";
  Json changes = subject_for_all_operators();
  changes["metric"] = "loss";
  const Json plain = finish(section, {.workers = 2}, changes).result["mutants"];
  const Json stacked =
      finish(section, {.workers = 2, .device = {.gpu_path = true}}, changes).result["mutants"];
  ASSERT_EQ(plain.size(), stacked.size());
  for (std::size_t i = 0; i < plain.size(); ++i) {
    ASSERT_EQ(plain[i]["status"], stacked[i]["status"]) << plain[i]["id"];
    if (plain[i]["status"] != "judged") continue;
    const double loss = plain[i]["sets"]["test"]["values"][1];
    EXPECT_NEAR(stacked[i]["sets"]["test"]["values"][1], loss, 1e-3 * loss) << plain[i]["id"];
  }
}

}  // namespace deepassay::mutation
