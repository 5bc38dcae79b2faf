#include "training/runners/slurm/supervisor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/file_lock.hpp"
#include "core/interrupt.hpp"
#include "core/platform.hpp"
#include "core/process/tool.hpp"
#include "training/runners/slurm/holds.hpp"

namespace deepassay::cluster {
namespace {

/// A busy controller may still take a job after sbatch has given up.
constexpr double late_answer_seconds = 30;
constexpr double longest_refusal_seconds = 6 * 3600;

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

Supervisor::Supervisor(Ledger ledger, const Names& words, bool is_detached)
    : ledger_(std::move(ledger)), is_detached_(is_detached) {
  read_queue();  // Without Slurm, nothing is written.
  const FileLock lock(ledger_.lock_file());
  if (!ledger_.is_running()) ledger_.clear(read_queue());
  ledger_.update({{"format_version", 1},
                  {"state", "running"},
                  {"words", words},
                  {"folder", std::filesystem::current_path().string()},
                  {"detached", false},
                  {"hold", nullptr},
                  {"lost_supervisors", 0}});
}

Supervisor::Supervisor(Ledger ledger) : ledger_(std::move(ledger)), is_a_job_(true) {
  const FileLock lock(ledger_.lock_file());
  if (!ledger_.is_running()) throw HandedOver();
  const Json state = ledger_.state();
  const std::size_t lost = state.at("lost_supervisors");
  if (lost > state.at("retries")) {
    ledger_.update({{"state", "failed"},
                    {"exit_status", 3},
                    {"message",
                     "the job that supervises it was lost too often; raise 'time' or "
                     "'memory' under 'slurm'"}});
    throw HandedOver();
  }
  ledger_.update({{"lost_supervisors", lost + 1}});
  queue_successor({}, false);
  has_stand_in_ = true;
}

void Supervisor::configure(Settings settings) {
  settings_ = std::move(settings);
  array_limit_ = settings_.max_tasks;
  if (!is_detached_) return;
  const FileLock lock(ledger_.lock_file());
  Names words = ledger_.state().at("words");
  words.insert(words.begin(), executable_path().string());
  write_atomically(ledger_.folder() / "next.sh",
                   script(fmt::format("export {}={}\nexec {} >> {}", run_variable,
                                      shell_words({ledger_.folder().string()}), shell_words(words),
                                      shell_words({(ledger_.folder() / "output.txt").string()}))));
  ledger_.update({{"flags", settings_.supervisor_flags()}, {"retries", settings_.retries}});
  // It also keeps a place in the queue, which the tasks could otherwise fill.
  if (!is_a_job_ && ledger_.successors(read_queue()).empty()) {
    queue_successor({}, true);
    has_stand_in_ = true;
  }
}

std::string Supervisor::script(const std::string& commands) const {
  return fmt::format("#!/bin/bash\nunset {} {}\nset -e\ncd {}\n{}\nset +e\n{}\n", task_variable,
                     run_variable, shell_words({std::filesystem::current_path().string()}),
                     fmt::join(settings_.setup, "\n"), commands);
}

bool Supervisor::queue_successor(const Names& awaited, bool is_delayed) const {
  Names flags = ledger_.state().at("flags");
  // Jobs of one name then run one after another.
  std::string dependency = "--dependency=singleton";
  if (!awaited.empty()) dependency += fmt::format(",afterany:{}", fmt::join(awaited, ":"));
  flags.insert(flags.end(), {dependency, "--output=log.txt"});
  if (is_delayed) flags.emplace_back("--begin=now+60");
  const std::string name = ledger_.supervisor_name();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Answer answer = submit(name, ledger_.folder() / "next.sh", flags);
    if (answer != Answer::unknown) return answer == Answer::accepted;
    pause_for(late_answer_seconds);
    if (!ledger_.successors(read_queue()).empty()) return true;
  }
  return false;
}

void Supervisor::hand_over() {
  const std::vector<QueuedJob> queue = read_queue();
  const Names successors = ledger_.successors(queue);
  ledger_.update({{"detached", true}});
  if (!has_stand_in_ && !successors.empty()) return;
  cancel_jobs(successors);
  std::set<std::string> awaited;
  for (const Task& task : ledger_.tasks(queue)) {
    if (task.job && task.is_alive()) awaited.insert(task.job->id);
  }
  if (!queue_successor({awaited.begin(), awaited.end()}, awaited.empty())) {
    throw RunError(
        "Slurm takes no job to carry on this run; give the same command later, or without "
        "--detach");
  }
  ledger_.update({{"lost_supervisors", 0}});
}

bool Supervisor::require_progress(const std::vector<Task>& tasks) const {
  // Without a task of its own, it waits for those of the store's other runs.
  const auto is_own = [&](const Task& task) { return ledger_.owns(task) && task.is_alive(); };
  const bool has_own = std::ranges::any_of(tasks, is_own);
  std::vector<QueuedJob> jobs;
  for (const Task& task : tasks) {
    if (task.job && task.is_alive() && (!has_own || is_own(task))) jobs.push_back(*task.job);
  }
  const std::optional<HeldJob> held = watch_holds(ledger_, jobs);
  if (!held) return true;
  const Hold hold = hold_on(held->job);
  if (hold == Hold::bad_request) throw InputError("{}", describe_hold(held->job));
  if (held->has_lasted) throw RunError("{}", describe_hold(held->job));
  return hold == Hold::invalid_account;
}

void Supervisor::until(const std::function<bool(const std::vector<Task>&)>& act) {
  const Stopwatch watch;
  while (true) {
    {
      const FileLock lock(ledger_.lock_file());
      if (!ledger_.is_running()) {
        const Json state = ledger_.state();
        if (state.is_null() || state.at("state") == "cancelled")
          throw RunError("the run was cancelled; the same command resumes it");
      }
      const std::vector<Task> tasks = ledger_.tasks(read_queue());
      if (act(tasks)) return;
      if (std::exchange(may_retry_at_once_, false)) continue;
      // No later job would start to tell of a hold, so this one waits to see it pass.
      if (require_progress(tasks) && is_detached_) {
        hand_over();
        throw HandedOver();
      }
    }
    // Slurm's manual asks scripts not to poll the controller hard.
    pause_for(std::clamp(watch.seconds() / 10, 1.0, 60.0));
    array_limit_ = std::min(settings_.max_tasks, 2 * array_limit_);
  }
}

std::size_t Supervisor::most_tasks() {
  if (site_array_size_ == 0) site_array_size_ = max_array_size();
  return std::min(site_array_size_, settings_.max_tasks);
}

void Supervisor::note_refusal(bool is_refused) const {
  const Json since = ledger_.state().value("refused_since", Json());
  if (is_refused == since.is_null())
    ledger_.update({{"refused_since", is_refused ? Json(seconds_since_1970()) : Json()}});
  if (is_refused && !since.is_null() &&
      seconds_since_1970() - since.get<double>() > longest_refusal_seconds &&
      std::ranges::none_of(ledger_.tasks(read_queue()), &Task::is_alive)) {
    throw RunError("for {}, Slurm has said that you have as many jobs as the site allows",
                   format_duration(longest_refusal_seconds));
  }
}

std::size_t Supervisor::room(const std::vector<Task>& tasks) {
  const auto living = static_cast<std::size_t>(std::ranges::count_if(tasks, &Task::is_alive));
  // A second array would have a throttle of its own.
  if (settings_.max_running && living > 0) return 0;
  return std::min(
      {most_tasks(), array_limit_, settings_.max_tasks - std::min(living, settings_.max_tasks)});
}

void Supervisor::submit_tasks(const std::vector<Task>& tasks,
                              const std::function<std::string(const Path&)>& prepare) {
  const Path folder = ledger_.add_submission(tasks);
  const auto forget = [&] {
    std::error_code ignored;
    remove_all(folder, ignored);
  };
  Names flags = settings_.task_flags();
  if (tasks.size() == 1) {
    flags.emplace_back("--output=0.log");
  } else {
    flags.emplace_back("--output=%a.log");
    flags.push_back(fmt::format("--array=0-{}", tasks.size() - 1));
    if (settings_.max_running) flags.back() += fmt::format("%{}", *settings_.max_running);
  }
  Answer answer = Answer::unknown;
  try {
    write_atomically(
        folder / "task.sh",
        script(fmt::format("export {}={}\n{}", task_variable,
                           tasks.size() == 1 ? "0" : "$SLURM_ARRAY_TASK_ID", prepare(folder))));
    answer = submit(ledger_.job_name(folder.filename().string()), folder / "task.sh", flags);
  } catch (const RunError&) {
    forget();
    throw;
  }
  // The next look also shows whether Slurm holds the tasks back for good.
  may_retry_at_once_ = answer == Answer::accepted || tasks.size() > 1;
  if (answer == Answer::unknown) pause_for(late_answer_seconds);
  if (answer == Answer::over_limit) {
    forget();
    array_limit_ = std::max<std::size_t>(1, tasks.size() / 2);
  }
  note_refusal(answer == Answer::over_limit);
}

void Supervisor::finish(int exit_status, const std::string& message) {
  const FileLock lock(ledger_.lock_file());
  if (!ledger_.is_running()) return;
  ledger_.update({{"state", exit_status <= 1 ? "done" : "failed"},
                  {"exit_status", exit_status},
                  {"message", message}});
  const std::vector<QueuedJob> queue = read_queue();
  // Tasks that compute go on, as another run of this store may wait for them.
  Names ids = ledger_.successors(queue);
  for (const QueuedJob& job : queue) {
    if (hold_on(job) != Hold::none && job.name.starts_with(ledger_.job_name("")) &&
        std::ranges::count(ids, job.id) == 0)
      ids.push_back(job.id);
  }
  cancel_jobs(ids);
  if (std::ranges::any_of(ledger_.tasks(queue), &Task::is_alive))
    ledger_.update({{"left_tasks", true}});
}

std::optional<HeldJob> watch_holds(const Ledger& ledger, const std::vector<QueuedJob>& jobs) {
  const Json before = ledger.state().value("hold", Json());
  HoldWatch watch(before);
  const double now = seconds_since_1970();
  const std::optional<QueuedJob> job = watch.look(jobs, now);
  if (job && watch.has_lasted(*job, now) && may_wait_for_a_node(*job)) {
    ledger.update({{"hold", nullptr}});
    return std::nullopt;
  }
  if (watch.record() != before) ledger.update({{"hold", watch.record()}});
  if (!job) return std::nullopt;
  return HeldJob{*job, watch.has_lasted(*job, now)};
}

std::size_t cancel_run(const Ledger& ledger) {
  const FileLock lock(ledger.lock_file());
  const std::vector<QueuedJob> queue = read_queue();
  if (ledger.is_running()) ledger.update({{"state", "cancelled"}});
  const std::string name = ledger.job_name("");
  cancel_jobs(Ledger::living(queue, name));
  return std::ranges::count_if(
      queue, [&](const QueuedJob& job) { return job.is_alive() && job.name.starts_with(name); });
}

}  // namespace deepassay::cluster
