#include "methods/metamorphic/trial_results.hpp"

#include "support/subjects.hpp"

namespace deepassay::metamorphic {
namespace {

class PendingTrials : public testing::Test {
 protected:
  /// Answers the pending jobs as if each had run on one of these processors.
  std::vector<Job> answer_on(const Names& processors) {
    const std::vector<Job> jobs = results.take_pending();
    EXPECT_EQ(jobs.size(), processors.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const Observation seen{.fingerprint = processors.at(i), .cpu = processors.at(i)};
      results.record(jobs[i], {.observation = std::make_shared<Observation>(seen)});
    }
    return jobs;
  }

  Scratch folder;
  Project project = load_blobs(folder);
  TrialResults results{
      std::make_shared<TrialData>(project.subject, Setting(), engine::Device(), "here")};
  std::vector<Trial> twice{{.length = TrialLength::brief},
                           {.length = TrialLength::brief, .repeat = 1}};
};

}  // namespace

TEST_F(PendingTrials, OneThatSeveralChecksWantRunsOnce) {
  EXPECT_THROW(results.observe(twice[0]), TrialsPending);
  EXPECT_THROW(results.differ(twice), TrialsPending);
  answer_on({"one", "one"});
  EXPECT_FALSE(results.differ(twice));
}

TEST_F(PendingTrials, RunsOnDifferentProcessorsAreRepeatedTogether) {
  EXPECT_THROW(results.differ(twice), TrialsPending);
  answer_on({"one", "other"});
  EXPECT_THROW(results.differ(twice), TrialsPending);
  const std::vector<Job> again = answer_on({"other", "other"});
  EXPECT_EQ(again.at(0).trial->bundle(), again.at(1).trial->bundle());
  EXPECT_FALSE(results.differ(twice));
}

TEST_F(PendingTrials, APredictionWaitsForTheModelAndSharesItsFailure) {
  const Trial prediction{.length = TrialLength::none, .name = "changed"};
  EXPECT_THROW(results.observe(prediction), TrialsPending);
  const std::vector<Job> jobs = results.take_pending();
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(jobs[0].trial->length, TrialLength::whole);
  results.record(jobs[0], {Instance::Status::crashed, "it failed"});
  EXPECT_THROW(results.observe(prediction), Undecided);
}

}  // namespace deepassay::metamorphic
