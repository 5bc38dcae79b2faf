// Runs the user's script for a diagnosis: once to watch it, and then with fixes.
//
// These runs are no Jobs. A Job needs a Subject, and many faulty scripts give none, as when their
// labels fit no task.
#pragma once

#include <memory>
#include <mutex>

#include "project/program/workspace.hpp"
#include "training/fixes/fix_trainer.hpp"

namespace deepassay::diagnosis {

class ScriptRuns final : public FixTrainer {
 public:
  ScriptRuns(Program program, int workers);

  /// Throws InputError if the script is refused, or fails before it trains.
  WatchedRun watch(std::uint64_t seed, std::optional<std::int64_t> steps);
  double watch_seconds() const { return watch_seconds_; }
  /// Returns the faults that the script's survey finds, which takes further runs. Throws InputError
  /// if the survey refuses the script.
  std::vector<SeenFinding> surveyed_faults() const;

  bool can_train(const FixTrial& /*trial*/) const override { return true; }
  double seconds_for(const FixTrials& trials) const override;
  TrialScores train(const FixTrials& trials, double seconds_left) override;

 private:
  void run_watched(Json job);
  std::optional<Scores> run_trial(const FixTrial& trial, double seconds_left);

  const Program unwatched_;
  Program program_;
  int workers_;
  /// These folders must outlast the trials, which read what was found.
  std::unique_ptr<Workspace> watched_;
  std::unique_ptr<Workspace> probe_;
  double watch_seconds_ = 0;
  /// The first trials wait this long for the script's imports.
  double start_seconds_ = 0;
  std::mutex mutex_;
  double seconds_per_training_ = 0;
  bool is_warm_ = false;
};

}  // namespace deepassay::diagnosis
