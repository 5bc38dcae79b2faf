#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

/// A convolutional campaign with grids and a binary search.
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

  /// Returns the name of an entry that the undisturbed campaign wrote halfway through.
  std::string halfway_outcomes() const {
    std::vector<Path> files = files_ending(folder / "other", ".outcomes");
    std::ranges::sort(files, {}, [](const Path& file) { return last_write_time(file); });
    return files.at(files.size() / 2).filename().string();
  }

  /// Signals a campaign that cannot end first. A named pipe stands in the place of the entry
  /// `outcomes`, and the campaign blocks when it looks there, just after storing that instance.
  Finished stop_halfway(const std::string& outcomes, int signal) const {
    const Path gate = folder / ".deepassay" / outcomes.substr(0, 2) / outcomes;
    const Path instance =
        gate.parent_path() / (outcomes.substr(0, outcomes.find('-')) + ".instance");
    create_directories(gate.parent_path());
    EXPECT_EQ(mkfifo(gate.c_str(), 0600), 0);
    const RunningProgram program(folder, {"mutate", "--jobs", "2"});
    for (int polls = 0; !exists(instance) && polls < 60'000; ++polls)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    program.send(signal);
    const int writer = open(gate.c_str(), O_RDWR | O_CLOEXEC);
    remove(gate);
    Finished stopped = program.wait();
    close(writer);
    return stopped;
  }

  std::map<Path, std::filesystem::file_time_type> stored_instances() const {
    std::map<Path, std::filesystem::file_time_type> written;
    for (const Path& file : files_ending(folder / ".deepassay", ".instance"))
      written[file] = last_write_time(file);
    return written;
  }

  Scratch folder;
};

}  // namespace

TEST_F(Repeatable, WhateverTheNumberOfJobs) {
  EXPECT_EQ(findings(run_program(folder, {"mutate", "--json", "--jobs", "2"})), undisturbed());
  EXPECT_NE(findings(run_program(folder, {"mutate", "--json", "--seed", "1"}))["mutants"],
            undisturbed()["mutants"]);
}

TEST_F(Repeatable, AfterAnInterruptOrAKill) {
  const Json expected = undisturbed();
  for (const int signal : {SIGINT, SIGKILL}) {
    remove_all(folder / ".deepassay");
    const Finished stopped = stop_halfway(halfway_outcomes(), signal);
    EXPECT_EQ(stopped.status, signal == SIGINT ? 130 : -SIGKILL);
    EXPECT_EQ(stopped.err.find("the same command resumes") != std::string::npos, signal == SIGINT);
    const auto finished = stored_instances();
    const Finished resumed = run_program(folder, {"mutate", "--json"});
    EXPECT_THAT(stored_instances(), testing::IsSupersetOf(finished)) << "one was trained again";
    EXPECT_GT(resumed.json()["instances_reused"], 0);
    EXPECT_GT(resumed.json()["instances_trained"], 0);
    EXPECT_EQ(findings(resumed), expected);
  }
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
