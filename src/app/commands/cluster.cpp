// This file holds `status`, `cancel`, and the `task` command that Slurm runs.
#include "app/commands/commands.hpp"
#include "core/file_lock.hpp"
#include "core/process/tool.hpp"
#include "training/runners/slurm/slurm_runner.hpp"

namespace deepassay::app {
namespace {

using RunStatus = cluster::RunState::Status;

struct SlurmRunSummary {
  std::string id;
  std::string command;
  RunStatus state = RunStatus::unknown;
  bool detached = false;
  std::optional<std::string> stage;
  Keyed<std::size_t> tasks;
  std::size_t jobs_left = 0;
  Names waiting_for;
  std::optional<int> exit_status;
  std::string message;
  Path folder;

  void declare(Fields& fields) {
    fields("id", id, "What `cancel` names it by");
    fields("command", command, "Its command line");
    fields("state", state, "How far it is");
    fields("detached", detached, "Whether a job in the queue will carry it on");
    fields("stage", stage, "What it is doing");
    fields("tasks", tasks, "How many of its tasks are in each of Slurm's states");
    fields("jobs_left", jobs_left, "How many jobs those tasks have still to do");
    fields("waiting_for", waiting_for, "Slurm's reasons for its pending tasks");
    fields("exit_status", exit_status, "Null until it has ended");
    fields("message", message, "Why it failed");
    fields("folder", folder, "Where its logs are");
  }

  void describe_activity(report::Document& document) const {
    if (state != RunStatus::running) {
      if (exit_status)
        document.say(
            fmt::format("  Exit status {}{}", *exit_status, message.empty() ? "" : ": " + message));
      return;
    }
    Names counts;
    for (const auto& [name, count] : tasks) counts.push_back(fmt::format("{} {}", count, name));
    if (!counts.empty()) {
      document.say(fmt::format("  At {}: {} left; tasks: {}", stage.value_or("the start"),
                               count_of(jobs_left, "job"), join_words(counts)));
    }
    if (!waiting_for.empty()) document.say("  Waiting for: " + join_words(waiting_for));
    if (!detached)
      document.say("  It is not detached: if its command was stopped, run that again.");
  }
};

struct StatusResult : Result {
  Path store;
  std::vector<SlurmRunSummary> runs;

  std::string kind() const override { return "status"; }
  void declare_fields(Fields& fields) override {
    fields("store", store, "The store's folder");
    fields("runs", runs, "The commands that have used Slurm with it");
  }
  report::Document document() const override {
    report::Document document;
    if (runs.empty())
      document.say(fmt::format("No command has used Slurm with the store {}.", store.string()));
    for (const SlurmRunSummary& run : runs) {
      run.describe_activity(
          document.say(fmt::format("{} {}: {}", run.id, enum_name(run.state), run.command)));
      document.say("  Logs: " + run.folder.string());
    }
    return document;
  }
};

struct CancellationResult : Result {
  Names runs;
  std::size_t jobs = 0;

  std::string kind() const override { return "cancellation"; }
  void declare_fields(Fields& fields) override {
    fields("runs", runs, "The ids of the runs that were stopped");
    fields("jobs", jobs, "How many of Slurm's jobs were taken out of the queue");
  }
  report::Document document() const override {
    return report::Document().say(
        fmt::format("Cancelled {} with {}. Finished instances stay in the store.",
                    count_of(runs.size(), "run"), count_of(jobs, "Slurm job")));
  }
};

/// A detached run has no process that could notice that it is stuck. This is not recorded, since
/// the run goes on if a hold is lifted.
std::optional<std::string> why_stuck(const cluster::Ledger& ledger, bool has_successor,
                                     std::vector<cluster::QueuedJob> queue) {
  if (!has_successor) {
    if (!ledger.state().detached) return std::nullopt;
    return "the job that was to carry it on is gone; see log.txt, and give the same command again";
  }
  std::erase_if(queue, [&](const cluster::QueuedJob& job) {
    return !job.is_alive() || !job.name.starts_with(ledger.job_name(""));
  });
  const auto held = watch_holds(ledger, queue);
  if (!held || (hold_on(held->job) == cluster::Hold::invalid_account && !held->has_lasted))
    return std::nullopt;
  return describe_hold(held->job) + ". 'deepassay cancel' takes them out of the queue";
}

SlurmRunSummary summarize_run(const cluster::Ledger& ledger,
                              const std::vector<cluster::QueuedJob>& queue) {
  const cluster::RunState state = ledger.state();
  SlurmRunSummary run{.id = ledger.id(),
                      .command = "deepassay " + shell_words(state.words),
                      .state = state.status,
                      .detached = !cluster::Ledger::living(queue, ledger.supervisor_name()).empty(),
                      .stage = state.stage,
                      .exit_status = state.exit_status,
                      .message = state.message,
                      .folder = ledger.folder()};
  std::map<std::string, std::size_t> counts;
  std::set<std::string> reasons;
  for (const auto& task : ledger.tasks(queue)) {
    if (!ledger.owns(task) || !task.job || !task.is_alive()) continue;
    const std::string name = to_lower(task.job->state);
    ++counts[name];
    if (name == "pending" && task.job->reason != "None") reasons.insert(task.job->reason);
    run.jobs_left += task.keys.size() - cluster::count_finished(task);
  }
  for (const cluster::QueuedJob& job : queue) {
    if (job.name == ledger.supervisor_name() && hold_on(job) != cluster::Hold::none)
      reasons.insert(job.reason);
  }
  // The states are listed in reverse order, so that "running" comes before "pending".
  run.tasks.assign(counts.rbegin(), counts.rend());
  run.waiting_for.assign(reasons.begin(), reasons.end());
  if (run.state != RunStatus::running) return run;
  if (const std::optional<std::string> reason = why_stuck(ledger, run.detached, queue)) {
    run.state = RunStatus::failed;
    run.exit_status = static_cast<int>(Exit::unfinished);
    run.message = *reason;
  }
  return run;
}

std::vector<cluster::Ledger> ledgers_of(const Context& context) {
  context.store();  // This refuses a store of a newer version.
  return cluster::Ledger::all_in(context.options().store_folder);
}

Outcome show_status(Context& context) {
  const std::vector<cluster::Ledger> ledgers = ledgers_of(context);
  const bool is_any_running = std::ranges::any_of(ledgers, &cluster::Ledger::is_running);
  // Without the lock, a run could be seen between two of its jobs and be taken for lost.
  std::optional<FileLock> lock;
  if (is_any_running) lock.emplace(ledgers[0].lock_file());
  const auto queue = is_any_running ? cluster::read_queue() : std::vector<cluster::QueuedJob>();
  const auto result = std::make_shared<StatusResult>();
  result->store = context.options().store_folder;
  for (const cluster::Ledger& ledger : ledgers)
    result->runs.push_back(summarize_run(ledger, queue));
  return {result};
}

Outcome cancel_runs(Context& context) {
  const std::vector<cluster::Ledger> ledgers = ledgers_of(context);
  const Names ids = context.arguments().values("runs");
  Names known;
  std::ranges::transform(ledgers, std::back_inserter(known), &cluster::Ledger::id);
  for (const std::string& id : ids) {
    if (std::ranges::count(known, id) == 0) throw InputError("{}", unknown_name("run", id, known));
  }
  const auto result = std::make_shared<CancellationResult>();
  for (const cluster::Ledger& ledger : ledgers) {
    if (!ids.empty() && std::ranges::count(ids, ledger.id()) == 0) continue;
    if (ledger.is_running()) result->runs.push_back(ledger.id());
    result->jobs += cancel_run(ledger);
  }
  return {result};
}

Outcome perform_task(Context& given) {
  const Path folder = given.arguments().path("folder").value_or("");
  const std::string index = environment_value(cluster::task_variable);
  const std::optional<cluster::TaskProject> project = cluster::read_task_project(folder);
  if (index.empty() || !project)
    throw InputError(
        "'task' is for the jobs that --runner slurm submits, on nodes that see the store");
  Context context = given.with({.command = {"task"},
                                .given = {{"--project", {project->path}},
                                          {"--project-folder", {project->base}},
                                          {"--store", {project->store}},
                                          {"--out", {folder}},
                                          {"--seed", {std::to_string(project->seed)}},
                                          {"--device", {project->device}},
                                          {"--keep-weights", {enum_name(project->keep_weights)}}}});
  context.open(project->file, project->purpose, Route::script);
  cluster::perform({folder, std::stoul(index)}, context.subject(), context.device(),
                   context.runner());
  return {};
}

}  // namespace

Command status_command() {
  return {"status",
          "Show how far the commands are that use Slurm with this store",
          {},
          show_status,
          {result_kind<StatusResult>()}};
}

Command cancel_command() {
  return {"cancel",
          "Stop commands that use Slurm, and take their jobs out of the queue",
          {flag_option("runs", "ID...", "As 'status' names them [all]").takes(Option::Count::many)},
          cancel_runs,
          {result_kind<CancellationResult>()}};
}

Command task_command() {
  return {"task", "", {flag_option("folder", "DIR", "The submission's folder")}, perform_task};
}

}  // namespace deepassay::app
