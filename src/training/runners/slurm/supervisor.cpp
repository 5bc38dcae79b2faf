#include "training/runners/slurm/supervisor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/exit.hpp"
#include "core/file_lock.hpp"
#include "core/interrupt.hpp"
#include "core/platform.hpp"
#include "core/process/tool.hpp"
#include "training/runners/slurm/holds.hpp"

namespace deepassay::cluster {
namespace {

/// A busy controller may still take a job after sbatch has given up.
constexpr double late_answer_seconds = 30;
/// The user's other jobs may fill their quota for hours, so only a longer refusal ends the run.
constexpr double longest_refusal_seconds = 6 * 3600;

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void record_end(const Ledger& ledger, int exit_status, const std::string& message) {
  ledger.update([&](RunState& run) {
    run.status = exit_status <= 1 ? RunState::Status::done : RunState::Status::failed;
    run.exit_status = exit_status;
    run.message = message;
  });
}

}  // namespace

Supervisor::Supervisor(Ledger ledger, const Names& words, bool is_detached)
    : ledger_(std::move(ledger)), is_detached_(is_detached) {
  read_queue();  // This throws before anything is written, if there is no Slurm.
  const FileLock lock(ledger_.lock_file());
  if (!ledger_.is_running()) ledger_.clear(read_queue());
  ledger_.update([&](RunState& run) {
    run.format_version = 1;
    run.status = RunState::Status::running;
    run.words = words;
    run.folder = std::filesystem::current_path();
    run.detached = false;
    run.hold.reset();
    run.lost_supervisors = 0;
  });
}

Supervisor::Supervisor(Ledger ledger) : ledger_(std::move(ledger)), is_a_job_(true) {
  const FileLock lock(ledger_.lock_file());
  if (!ledger_.is_running()) throw HandedOver();
  if (const RunState run = ledger_.state(); run.lost_supervisors > run.retries) {
    record_end(
        ledger_, static_cast<int>(Exit::unfinished),
        "the job that supervises it was lost too often; raise 'time' or 'memory' under 'slurm'");
    throw HandedOver();
  }
  // This job counts as lost until it hands the run over, which resets the count.
  ledger_.update([](RunState& run) { ++run.lost_supervisors; });
  queue_successor({}, false);
  has_backup_ = true;
}

void Supervisor::configure(SlurmSettings settings) {
  settings_ = std::move(settings);
  array_limit_ = settings_.max_tasks;
  if (!is_detached_) return;
  const FileLock lock(ledger_.lock_file());
  Names words = ledger_.state().words;
  words.insert(words.begin(), executable_path().string());
  write_atomically(ledger_.folder() / "next.sh",
                   script(fmt::format("export {}={}\nexec {} >> {}", run_variable,
                                      shell_words({ledger_.folder().string()}), shell_words(words),
                                      shell_words({(ledger_.folder() / "output.txt").string()}))));
  ledger_.update([&](RunState& run) {
    run.flags = settings_.supervisor_flags();
    run.retries = settings_.retries;
  });
  // The backup also reserves a place in the user's quota, which the tasks could otherwise fill.
  if (!is_a_job_ && ledger_.successors(read_queue()).empty()) {
    queue_successor({}, true);
    has_backup_ = true;
  }
}

std::string Supervisor::script(const std::string& commands) const {
  return fmt::format("#!/bin/bash\nunset {} {}\nset -e\ncd {}\n{}\nset +e\n{}\n", task_variable,
                     run_variable, shell_words({std::filesystem::current_path().string()}),
                     fmt::join(settings_.setup, "\n"), commands);
}

bool Supervisor::queue_successor(const Names& awaited, bool is_delayed) const {
  Names flags = ledger_.state().flags;
  // Jobs of one name then run one after another.
  std::string dependency = "--dependency=singleton";
  if (!awaited.empty()) dependency += fmt::format(",afterany:{}", fmt::join(awaited, ":"));
  flags.insert(flags.end(), {dependency, "--output=log.txt"});
  if (is_delayed) flags.emplace_back("--begin=now+60");
  const std::string name = ledger_.supervisor_name();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const SubmitAnswer answer = submit(name, ledger_.folder() / "next.sh", flags);
    if (answer != SubmitAnswer::unknown) return answer == SubmitAnswer::accepted;
    pause_for(late_answer_seconds);
    if (!ledger_.successors(read_queue()).empty()) return true;
  }
  return false;
}

void Supervisor::hand_over() {
  const std::vector<QueuedJob> queue = read_queue();
  const Names successors = ledger_.successors(queue);
  ledger_.update([](RunState& run) { run.detached = true; });
  if (!has_backup_ && !successors.empty()) return;
  cancel_jobs(successors);
  std::set<std::string> awaited;
  for (const SlurmTask& task : ledger_.tasks(queue)) {
    if (task.job && task.is_alive()) awaited.insert(task.job->id);
  }
  if (!queue_successor({awaited.begin(), awaited.end()}, awaited.empty())) {
    throw RunError(
        "Slurm takes no job to carry on this run; give the same command later, or without "
        "--detach");
  }
  ledger_.update([](RunState& run) { run.lost_supervisors = 0; });
}

bool Supervisor::require_progress(const std::vector<SlurmTask>& tasks) const {
  // A run without tasks of its own waits for those of the store's other runs.
  const auto is_own = [&](const SlurmTask& task) { return ledger_.owns(task) && task.is_alive(); };
  const bool has_own = std::ranges::any_of(tasks, is_own);
  std::vector<QueuedJob> jobs;
  for (const SlurmTask& task : tasks) {
    if (task.job && task.is_alive() && (!has_own || is_own(task))) jobs.push_back(*task.job);
  }
  const std::optional<HeldJob> held = watch_holds(ledger_, jobs);
  if (!held) return true;
  const Hold hold = hold_on(held->job);
  if (hold == Hold::bad_request) throw InputError("{}", describe_hold(held->job));
  if (held->has_lasted) throw RunError("{}", describe_hold(held->job));
  return hold == Hold::invalid_account;
}

void Supervisor::until(const std::function<bool(const std::vector<SlurmTask>&)>& act) {
  const Stopwatch watch;
  while (true) {
    {
      const FileLock lock(ledger_.lock_file());
      const RunState::Status status = ledger_.state().status;
      if (status == RunState::Status::unknown || status == RunState::Status::cancelled)
        throw RunError("the run was cancelled; the same command resumes it");
      const std::vector<SlurmTask> tasks = ledger_.tasks(read_queue());
      if (act(tasks)) return;
      if (std::exchange(may_retry_at_once_, false)) continue;
      // A successor would not start while the tasks are held, so it could never report the hold.
      // This process therefore stays until the hold has passed or has become an error.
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
  const std::optional<double> since = ledger_.state().refused_since;
  if (is_refused != since.has_value()) {
    ledger_.update([&](RunState& run) {
      run.refused_since = is_refused ? std::optional(seconds_since_1970()) : std::nullopt;
    });
  }
  if (is_refused && since && seconds_since_1970() - *since > longest_refusal_seconds &&
      std::ranges::none_of(ledger_.tasks(read_queue()), &SlurmTask::is_alive)) {
    throw RunError("for {}, Slurm has said that you have as many jobs as the site allows",
                   format_duration(longest_refusal_seconds));
  }
}

std::size_t Supervisor::room(const std::vector<SlurmTask>& tasks) {
  const auto living = static_cast<std::size_t>(std::ranges::count_if(tasks, &SlurmTask::is_alive));
  // A second array would have a throttle of its own.
  if (settings_.max_running && living > 0) return 0;
  return std::min(
      {most_tasks(), array_limit_, settings_.max_tasks - std::min(living, settings_.max_tasks)});
}

void Supervisor::submit_tasks(const std::vector<SlurmTask>& tasks,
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
  SubmitAnswer answer = SubmitAnswer::unknown;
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
  // The next poll also shows whether Slurm holds the tasks back for good.
  may_retry_at_once_ = answer == SubmitAnswer::accepted || tasks.size() > 1;
  if (answer == SubmitAnswer::unknown) pause_for(late_answer_seconds);
  if (answer == SubmitAnswer::over_limit) {
    forget();
    array_limit_ = std::max<std::size_t>(1, tasks.size() / 2);
  }
  note_refusal(answer == SubmitAnswer::over_limit);
}

void Supervisor::finish(int exit_status, const std::string& message) {
  const FileLock lock(ledger_.lock_file());
  if (!ledger_.is_running()) return;
  record_end(ledger_, exit_status, message);
  const std::vector<QueuedJob> queue = read_queue();
  // Compute tasks keep running, as another run of this store may be waiting for them.
  Names ids = ledger_.successors(queue);
  for (const QueuedJob& job : queue) {
    if (hold_on(job) != Hold::none && job.name.starts_with(ledger_.job_name("")) &&
        std::ranges::count(ids, job.id) == 0)
      ids.push_back(job.id);
  }
  cancel_jobs(ids);
  if (std::ranges::any_of(ledger_.tasks(queue), &SlurmTask::is_alive))
    ledger_.update([](RunState& run) { run.left_tasks = true; });
}

std::optional<HeldJob> watch_holds(const Ledger& ledger, const std::vector<QueuedJob>& jobs) {
  const std::optional<HoldRecord> before = ledger.state().hold;
  HoldWatch watch(before);
  const double now = seconds_since_1970();
  const std::optional<QueuedJob> job = watch.look(jobs, now);
  if (job && watch.has_lasted(*job, now) && may_wait_for_a_node(*job)) {
    ledger.update([](RunState& run) { run.hold.reset(); });
    return std::nullopt;
  }
  if (watch.record() != before) ledger.update([&](RunState& run) { run.hold = watch.record(); });
  if (!job) return std::nullopt;
  return HeldJob{*job, watch.has_lasted(*job, now)};
}

std::size_t cancel_run(const Ledger& ledger) {
  const FileLock lock(ledger.lock_file());
  const std::vector<QueuedJob> queue = read_queue();
  if (ledger.is_running())
    ledger.update([](RunState& run) { run.status = RunState::Status::cancelled; });
  const std::string name = ledger.job_name("");
  cancel_jobs(Ledger::living(queue, name));
  return std::ranges::count_if(
      queue, [&](const QueuedJob& job) { return job.is_alive() && job.name.starts_with(name); });
}

}  // namespace deepassay::cluster
