#include "core/process/tool.hpp"
#include "methods/mutation/planned.hpp"
#include "training/runners/slurm/order.hpp"
#include "training/runners/slurm/settings.hpp"
#include "training/runners/slurm/slurm.hpp"

namespace deepassay::cluster {
namespace {

SlurmSettings settings_of(const std::string& yaml) {
  return read_settings(parse_yaml(yaml, "slurm"));
}

}  // namespace

TEST(Order, CarriesTheJobsOfEveryOperator) {
  const Scratch folder;
  for (const bool quick : {false, true}) {
    const mutation::Planned planned("{grid: full}", mutation::subject_for_all_operators());
    mutation::Settings settings = planned.plan.settings();
    if (quick) settings.make_quick();
    const mutation::Plan plan(planned.subject, settings);
    std::vector<Job> jobs = plan.original_jobs(2);
    for (const mutation::Mutant& mutant : plan.mutants()) jobs.push_back(plan.job(mutant, 3));
    jobs.back().end_set = 1;
    jobs.back().stages = {jobs[0].variant};
    const Json order = Json::parse(to_text(order_of(jobs, {}, folder.path())));
    EXPECT_GT(jobs.size(), 15U);
    EXPECT_EQ(order_of(jobs_in(order, planned.subject, {}, folder.path()), {}, folder.path()),
              order);

    const Scratch other;
    EXPECT_THROW(jobs_in(order, load_blobs(other).subject, {}, folder.path()), std::exception);
  }
}

TEST(SlurmSettings, BecomeFlagsOfSbatch) {
  EXPECT_THAT(
      settings_of("{account: a, time: 2d, memory: 30 GiB, cpus: 4, gpus: 'a100:2'}").task_flags(),
      ElementsAre("--cpus-per-task=4", "--gres=gpu:a100:2", "--account=a", "--time=2880",
                  "--mem=30G"));
  EXPECT_THAT(settings_of("time: 04:00:00\ngpus: 0").task_flags(),
              ElementsAre("--cpus-per-task=1", "--time=04:00:00"));
}

TEST(SlurmSettings, RefuseWhatIsAmbiguous) {
  const auto error = [](const char* yaml) { return input_error([&] { settings_of(yaml); }); };
  EXPECT_THAT(error("time: 30"), HasSubstr("ambiguous"));
  EXPECT_THAT(error("time: 4:00"), HasSubstr("ambiguous"));
  EXPECT_THAT(error("memory: 30"), HasSubstr("not a size"));
  EXPECT_THAT(error("options: [--array=1-5]"), HasSubstr("leave it out"));
  EXPECT_THAT(error("options: [--mem 4G]"), HasSubstr("one long flag"));
  EXPECT_THAT(error("partiton: gpu"), HasSubstr("did you mean 'partition'"));
}

TEST(QueuedJob, IsAliveUntilAFinalState) {
  for (const char* state : {"PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "REQUEUED"})
    EXPECT_TRUE(QueuedJob{.state = state}.is_alive());
  for (const char* state : {"PREEMPTED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY", "CANCELLED"})
    EXPECT_FALSE(QueuedJob{.state = state}.is_alive());
}

TEST(ShellWords, ComeBackAsTheyWere) {
  const Names words{"printf", "[%s]", "it's", "$(false) `x`", "", "a\nb", "*", "~"};
  EXPECT_EQ(run_tool({"bash", "-c", shell_words(words)}, "").output,
            "[it's][$(false) `x`][][a\nb][*][~]");
}

}  // namespace deepassay::cluster
