#include "training/fixes/script_runs.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "formats/json_file.hpp"
#include "project/program/launch.hpp"
#include "project/program/survey.hpp"

namespace deepassay::diagnosis {
namespace {

Json description_in(const Path& found) {
  constexpr std::size_t most_bytes = 100'000'000;
  return parse_json(read_file(found / "description.json", most_bytes));
}

/// Findings quote the user's code, and go into reports.
void hide_secrets(const Program& program, Json& described) {
  for (Json& part : described) {
    if (!part.is_structured()) continue;
    if (part.contains("code")) part["code"] = program.without_secrets(part["code"]);
    hide_secrets(program, part);
  }
}

}  // namespace

ScriptRuns::ScriptRuns(Program program, int workers)
    : unwatched_(program),
      program_(std::move(program)),
      workers_(program_.runs_alone ? 1 : workers) {}

void ScriptRuns::run_watched(Json job) {
  watched_ = std::make_unique<Workspace>(unwatched_, "diagnosis");
  if (!run_to_describe(unwatched_, *watched_, job)) {
    job["only_marks"] = true;
    watched_ = std::make_unique<Workspace>(unwatched_, "diagnosis");
    run_to_describe(unwatched_, *watched_, job);
  }
  program_.survey = watched_->folder() / "found";
  if (!exists(program_.survey / "description.json"))
    throw InputError("{}: it left Python without a normal exit, so nothing was recorded",
                     program_.script.string());
  program_.description = description_in(program_.survey);
}

WatchedRun ScriptRuns::watch(std::uint64_t seed, std::optional<std::int64_t> steps) {
  program_.announce(fmt::format("watching one run of {}", printable(program_.name())));
  const Stopwatch stopwatch;
  Json job{{"mode", "diagnose"}, {"seed", seed}, {"capture", false}, {"uses_all_cores", true}};
  if (steps) job["stop_after_steps"] = *steps;
  run_watched(job);
  // A loop with tf.GradientTape can be followed only once a short run has shown its model.
  if (program_.description.contains("needs_probe")) {
    probe_ = std::make_unique<Workspace>(unwatched_, "probe");
    run_to_describe(unwatched_, *probe_, {{"mode", "probe"}, {"seed", seed}, {"capture", false}});
    job["probe"] = (probe_->folder() / "found").string();
    run_watched(job);
  }
  hide_secrets(program_, program_.description);
  watch_seconds_ = stopwatch.seconds();
  // Trials are forked, and so are spared the imports.
  const double own = program_.description.value("training_seconds", watch_seconds_);
  start_seconds_ = std::max(0.0, watch_seconds_ - own);
  seconds_per_training_ = program_.description.value("trial_seconds", own);
  return read_json<WatchedRun>(program_.description);
}

std::vector<SeenFinding> ScriptRuns::surveyed_faults() const {
  Program surveyed = unwatched_;
  survey_script(surveyed);
  hide_secrets(surveyed, surveyed.description);
  return read_json<std::vector<SeenFinding>>(surveyed.description.at("diagnosis"));
}

double ScriptRuns::seconds_for(const FixTrials& trials) const {
  return (is_warm_ ? 0 : start_seconds_) + (rounds_for(trials, workers_) * seconds_per_training_);
}

std::optional<Scores> ScriptRuns::run_trial(const FixTrial& trial, double seconds_left) {
  if (seconds_left <= 0) return std::nullopt;
  const Stopwatch stopwatch;
  const Workspace workspace(program_, "fix-" + digest_of(trial.key()).substr(0, 8));
  const Path found = workspace.folder() / "found";
  Json job{{"mode", "diagnose"},
           {"seed", trial.seed},
           {"survey", program_.survey.string()},
           {"folder", found.string()},
           {"trial", trial.values()}};
  if (probe_) job["probe"] = (probe_->folder() / "found").string();
  const Ending ending = launch(program_, workspace, job,
                               std::min(seconds_left, program_.timeout.value_or(seconds_left)));
  if (ending.kind != Ending::Kind::finished || !exists(found / "description.json"))
    return std::nullopt;
  const auto run = read_json<WatchedRun>(description_in(found));
  const std::scoped_lock lock(mutex_);
  // A run that diverged has ended early, and says little about the next.
  if (run.is_complete) {
    const double own = (is_warm_ ? stopwatch.seconds() : ending.seconds) / trial.cost();
    seconds_per_training_ = is_warm_ ? (seconds_per_training_ + own) / 2 : own;
  }
  return run.scores.train ? std::optional(run.scores) : std::nullopt;
}

TrialScores ScriptRuns::train(const FixTrials& trials, double seconds_left) {
  const Stopwatch stopwatch;
  TrialScores scores(trials.size());
  for_each_index(trials.size(), workers_, [&](std::size_t index) {
    scores[index] = run_trial(trials[index], seconds_left - stopwatch.seconds());
  });
  is_warm_ |= !trials.empty();
  return scores;
}

}  // namespace deepassay::diagnosis
