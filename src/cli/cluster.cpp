// `status`, `cancel`, and the `task` that Slurm runs.
#include "report/cluster.hpp"

#include "cli/session.hpp"
#include "training/runners/slurm/holds.hpp"
#include "training/runners/slurm/order.hpp"
#include "training/runners/slurm/slurm_runner.hpp"
#include "core/file_lock.hpp"
#include "core/registry.hpp"
#include "core/process/tool.hpp"

namespace deepassay::cli {
namespace {

/// A detached run has no process that could notice it. The run goes on if the hold is lifted.
Json failure_by_hold(const cluster::Ledger& ledger, const std::vector<cluster::QueuedJob>& queue) {
  std::vector<cluster::QueuedJob> jobs;
  std::ranges::copy_if(queue, std::back_inserter(jobs), [&](const cluster::QueuedJob& job) {
    return job.is_alive() && job.name.starts_with(ledger.job_name(""));
  });
  const auto held = ledger.is_running() ? watch_holds(ledger, jobs) : std::nullopt;
  if (!held || (hold_on(held->job) == cluster::Hold::invalid_account && !held->has_lasted))
    return Json::object();
  return {
      {"state", "failed"},
      {"exit_status", static_cast<int>(Exit::unfinished)},
      {"message", describe_hold(held->job) + ". 'deepassay cancel' takes them out of the queue"}};
}

Json describe_run(const cluster::Ledger& ledger, const std::vector<cluster::QueuedJob>& queue) {
  Json state = ledger.state();
  std::size_t ordered = 0;
  std::size_t finished = 0;
  Json tasks = Json::object();
  std::set<std::string> reasons;
  for (const cluster::Task& task : ledger.tasks(queue)) {
    if (!ledger.owns(task) || !task.job || !task.is_alive()) continue;
    const std::string name = to_lower(task.job->state);
    tasks[name] = tasks.value(name, 0) + 1;
    if (name == "pending" && task.job->reason != "None") reasons.insert(task.job->reason);
    ordered += task.keys.size();
    finished += cluster::count_finished(task);
  }
  for (const cluster::QueuedJob& job : queue) {
    if (job.name == ledger.supervisor_name() && hold_on(job) != cluster::Hold::none)
      reasons.insert(job.reason);
  }
  const bool has_successor = !cluster::Ledger::living(queue, ledger.supervisor_name()).empty();
  if (ledger.is_running() && state.value("detached", false) && !has_successor) {
    state.update({{"state", "failed"},
                  {"exit_status", static_cast<int>(Exit::unfinished)},
                  {"message",
                   "the job that was to carry it on is gone; see log.txt, and give the "
                   "same command again"}});
  }
  if (has_successor) state.update(failure_by_hold(ledger, queue));
  return {{"id", ledger.id()},
          {"command", "deepassay " + shell_words(state.value("words", Names()))},
          {"state", state.value("state", "unknown")},
          {"detached", has_successor},
          {"stage", state.value("stage", Json())},
          {"tasks", tasks},
          {"jobs_left", ordered - finished},
          {"waiting_for", reasons},
          {"exit_status", state.value("exit_status", Json())},
          {"message", state.value("message", "")},
          {"folder", ledger.folder().string()}};
}

std::vector<cluster::Ledger> ledgers_of(const CommonFlags& common) {
  const Store checked(common.store_folder());
  return cluster::Ledger::all_in(common.store_folder());
}

}  // namespace

Exit run_status(const CommonFlags& common) {
  const std::vector<cluster::Ledger> ledgers = ledgers_of(common);
  const bool is_any_running = std::ranges::any_of(ledgers, &cluster::Ledger::is_running);
  // Or a run could be seen between two of its jobs.
  std::optional<FileLock> lock;
  if (is_any_running) lock.emplace(ledgers[0].lock_file());
  const auto queue = is_any_running ? cluster::read_queue() : std::vector<cluster::QueuedJob>();
  Json result{{"format_version", result_format_version},
              {"kind", "status"},
              {"store", common.store_folder().string()},
              {"runs", Json::array()}};
  for (const cluster::Ledger& ledger : ledgers)
    result["runs"].push_back(describe_run(ledger, queue));
  print_result(common, result, report::status_text(result));
  return Exit::done;
}

Exit run_cancel(const CommonFlags& common, const Names& ids) {
  const std::vector<cluster::Ledger> ledgers = ledgers_of(common);
  Names known;
  std::ranges::transform(ledgers, std::back_inserter(known), &cluster::Ledger::id);
  for (const std::string& id : ids) {
    if (std::ranges::count(known, id) == 0) throw InputError("{}", unknown_name("run", id, known));
  }
  Names cancelled;
  std::size_t jobs = 0;
  for (const cluster::Ledger& ledger : ledgers) {
    if (!ids.empty() && std::ranges::count(ids, ledger.id()) == 0) continue;
    if (ledger.is_running()) cancelled.push_back(ledger.id());
    jobs += cancel_run(ledger);
  }
  print_result(common,
               {{"format_version", result_format_version},
                {"kind", "cancellation"},
                {"runs", cancelled},
                {"jobs", jobs}},
               fmt::format("Cancelled {} with {}. Finished instances stay in the store.\n",
                           count_of(cancelled.size(), "run"), count_of(jobs, "Slurm job")));
  return Exit::done;
}

Exit run_task(const Path& folder) {
  const std::string index = environment_value(cluster::task_variable);
  const Json project = cluster::read_record(folder / "project.json");
  if (index.empty() || project.is_null())
    throw InputError(
        "'task' is for the jobs that --runner slurm submits, on nodes that see the store");
  CommonFlags flags{.project = project.at("project").get<std::string>(),
                    .base = project.at("base").get<std::string>(),
                    .store = project.at("store").get<std::string>(),
                    .seed = project.at("seed").get<std::int64_t>(),
                    .device = project.at("device"),
                    .keep_weights = project.at("keep_weights").get<std::string>()};
  flags.out = folder;
  Session session(flags, project.at("purpose"), cluster::unpack_setting(project.at("file")));
  cluster::perform({folder, std::stoul(index)}, session.subject(), session.device(),
                   session.runner());
  return Exit::done;
}

}  // namespace deepassay::cli
