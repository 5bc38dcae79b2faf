#include <csignal>
#include <thread>

#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

/// A convolutional campaign with grids and a binary search, long enough to be stopped midway.
class Repeatable : public testing::Test {
 protected:
  void SetUp() override {
    load_blobs(folder, Json::parse(R"({
      "model": {"input": [2, 2, 1], "layers": [{"conv2d": {"filters": 8, "kernel_size": 2, "padding": "same", "activation": "relu"}},
                "batch_norm", "max_pool2d", {"dropout": 0.1}, "flatten", {"dense": {"units": 3, "activation": "softmax"}}]},
      "training": {"epochs": 30},
      "mutation": {"operators": {"add_noise": [20, 80], "TRD": [50], "WCI": ["orthogonal"], "HNE": {"search": "binary"}}}})"));
  }

  static Json findings(const Finished& run) {
    EXPECT_EQ(run.status, 0) << run.err;
    Json result = run.json();
    for (const char* key : {"instances_trained", "instances_reused", "timing"}) result.erase(key);
    return result;
  }

  Json undisturbed() const {
    return findings(run_program(folder, {"mutate", "--json", "--jobs", "1", "--store", "other"}));
  }

  std::size_t stored() const { return files_ending(folder / ".deepassay", ".instance").size(); }

  Finished stop_after(std::size_t instances, int signal) const {
    const RunningProgram program(folder, {"mutate", "--jobs", "2"});
    for (int waited = 0; stored() < instances && waited < 60'000; ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    program.send(signal);
    return program.wait();
  }

  Scratch folder;
};

}  // namespace

TEST_F(Repeatable, WhateverTheNumberOfJobs) {
  EXPECT_EQ(findings(run_program(folder, {"mutate", "--json", "--jobs", "2"})), undisturbed());
  EXPECT_NE(findings(run_program(folder, {"mutate", "--json", "--seed", "1"}))["mutants"],
            undisturbed()["mutants"]);
}

TEST_F(Repeatable, AfterAnInterruptAndAKill) {
  const Finished interrupted = stop_after(3, SIGINT);
  EXPECT_EQ(interrupted.status, 130);
  EXPECT_THAT(interrupted.err, HasSubstr("the same command resumes"));
  EXPECT_EQ(stop_after(stored() + 3, SIGKILL).status, -SIGKILL);
  const std::size_t finished = stored();
  const Finished resumed = run_program(folder, {"mutate", "--json"});
  EXPECT_EQ(resumed.json()["instances_reused"], finished);
  EXPECT_GT(resumed.json()["instances_trained"], 0);
  EXPECT_EQ(findings(resumed), undisturbed());
}

TEST_F(Repeatable, AfterTheDiskFilledUp) {
  // Weights fit under this limit, and the outcomes on the training set do not.
  const Finished full = RunningProgram(folder, {"mutate", "--jobs", "1"}, 2000).wait();
  EXPECT_EQ(full.status, 3);
  EXPECT_THAT(full.err, HasSubstr("run the same command again"));
  EXPECT_TRUE(files_ending(folder / ".deepassay", ".partial").empty());
  const Finished resumed = run_program(folder, {"mutate", "--json"});
  EXPECT_EQ(resumed.json()["instances_reused"], 1);
  EXPECT_EQ(findings(resumed), undisturbed());
}

}  // namespace deepassay
