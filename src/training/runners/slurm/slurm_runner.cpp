#include "training/runners/slurm/slurm_runner.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <mutex>

#include "core/parallel.hpp"
#include "core/platform.hpp"
#include "core/process/tool.hpp"
#include "training/runners/bundles.hpp"

namespace deepassay::cluster {
namespace {

/// Returns the instances that a task has finished, by key and without their outcomes.
std::map<std::string, Instance> read_report(const SlurmTask& task) {
  std::map<std::string, Instance> finished;
  std::ifstream lines(task.file("report"));
  for (std::string line; std::getline(lines, line);) {
    const Json entry = Json::parse(line, nullptr, false);
    if (entry.is_array() && entry.size() == 3)
      finished[entry[0]] = {entry[1].get<Instance::Status>(), entry[2].get<std::string>()};
  }
  return finished;
}

/// The history of one job across all tasks that were given it.
struct JobHistory {
  bool is_queued = false;
  bool is_finished = false;
  bool was_trained = false;
  bool was_submitted = false;
  /// NFS may hide a new file from another machine for a minute.
  bool may_be_hidden = false;
  std::optional<Instance> failure;
  std::size_t losses = 0;
  const SlurmTask* last_loss = nullptr;
};

std::map<std::string, JobHistory> histories(const Ledger& ledger,
                                            const std::vector<SlurmTask>& tasks) {
  std::map<std::string, JobHistory> all;
  for (const SlurmTask& task : tasks) {
    const std::map<std::string, Instance> finished = read_report(task);
    std::error_code missing;
    const bool is_recent = last_write_time(task.file("report"), missing) >
                           std::filesystem::file_time_type::clock::now() - std::chrono::seconds(90);
    const std::set<std::string> reused(task.reused.begin(), task.reused.end());
    for (const std::string& key : task.keys) {
      JobHistory& history = all[key];
      const auto found = finished.find(key);
      history.is_finished = found != finished.end();
      history.is_queued = history.is_queued || task.is_alive();
      history.may_be_hidden = history.is_finished && is_recent;
      if (!ledger.owns(task)) continue;
      history.was_submitted = true;
      history.was_trained = history.was_trained || !reused.contains(key);
      if (history.is_finished && found->second.has_failed()) history.failure = found->second;
      // A task that ran out of time after finishing others says nothing against this job.
      if (task.is_alive() || (!finished.empty() && !history.is_finished)) continue;
      ++history.losses;
      history.last_loss = &task;
    }
  }
  return all;
}

/// Gives each bundle, the longest first, to the task that has the least work so far. Returns the
/// indices of the jobs of each task.
std::vector<std::vector<std::size_t>> distribute(std::vector<Bundle> bundles, std::size_t tasks) {
  std::ranges::stable_sort(bundles, std::greater(), &Bundle::cost);
  std::vector<std::vector<std::size_t>> assigned(tasks);
  std::vector<double> loads(tasks);
  for (const Bundle& bundle : bundles) {
    const auto least = std::ranges::min_element(loads) - loads.begin();
    loads[least] += bundle.cost;
    assigned[least].insert(assigned[least].end(), bundle.indices.begin(), bundle.indices.end());
  }
  return assigned;
}

}  // namespace

/// The state of one call of run().
class SlurmRunner::Round {
 public:
  Round(SlurmRunner& runner, const Subject& subject, std::span<const Job> jobs,
        const std::string& stage, const InstanceConsumer& consume)
      : runner_(runner),
        supervisor_(runner.supervisor_()),
        device_(runner.options_.device),
        subject_(subject),
        jobs_(jobs),
        consume_(consume),
        trainer_(make_trainer(subject, runner.store_, device_, runner.options_.keep_weights)),
        pending_(index_range(0, jobs.size())),
        progress_{.stage = stage} {
    keys_.reserve(jobs.size());
    for (const Job& job : jobs) keys_.push_back(job.key(device_));
  }

  /// Collects finished jobs and submits missing ones. Returns whether every job is answered.
  bool advance(const std::vector<SlurmTask>& tasks) {
    std::map<std::string, JobHistory> known = histories(supervisor_.ledger(), tasks);
    for (const std::size_t index : pending_) known.try_emplace(keys_[index]);
    collect(known);
    std::vector<std::size_t> unordered;
    std::size_t finishing = 0;
    bool is_retry = false;
    for (const std::size_t index : pending_) {
      const JobHistory& history = known.at(keys_[index]);
      if (!history.is_queued && !history.may_be_hidden) unordered.push_back(index);
      finishing += history.is_queued && history.is_finished ? 1 : 0;
      is_retry = is_retry || (!history.is_queued && history.losses > 0);
    }
    show(pending_.size() - finishing);
    if (!unordered.empty()) order(unordered, supervisor_.room(tasks), is_retry);
    return pending_.empty();
  }

 private:
  std::optional<Instance> answer(std::size_t index, const JobHistory& history) const {
    if (history.is_queued) return std::nullopt;
    if (std::optional<Instance> stored = trainer_->recall(jobs_[index])) return stored;
    if (history.failure || history.may_be_hidden ||
        history.losses <= supervisor_.settings().retries)
      return history.failure;
    return Instance{Instance::Status::crashed,
                    "its " + history.last_loss->describe_loss(history.losses)};
  }

  void collect(const std::map<std::string, JobHistory>& known) {
    std::mutex mutex;
    std::vector<std::size_t> left;
    for_each_index(pending_.size(), runner_.options_.workers, [&](std::size_t position) {
      const std::size_t index = pending_[position];
      const JobHistory& history = known.at(keys_[index]);
      std::optional<Instance> instance = answer(index, history);
      const std::scoped_lock lock(mutex);
      if (!instance) {
        left.push_back(index);
        return;
      }
      const bool is_new = history.was_trained && runner_.counted_.insert(keys_[index]).second;
      if (is_counted(jobs_[index], *instance))
        ++(is_new ? runner_.counts_.trained : runner_.counts_.reused);
      consume_(index, std::move(*instance));
    });
    std::ranges::sort(left);
    pending_ = std::move(left);
  }

  void show(std::size_t left) {
    progress_.total = std::max(progress_.total, pending_.size());
    if (progress_.total == 0) return;
    // The progress display ends a stage once all jobs are done, so one is held back until then.
    progress_.done = progress_.total - std::max<std::size_t>(left, pending_.empty() ? 0 : 1);
    progress_.fraction_done =
        static_cast<double>(progress_.done) / static_cast<double>(progress_.total);
    progress_.seconds = watch_.seconds();
    if (runner_.options_.on_progress) runner_.options_.on_progress(progress_);
    supervisor_.ledger().set_stage(progress_.stage);
  }

  /// Returns how many tasks would each run for `min_task_time`, judged by timing a few steps of the
  /// first bundle. This may be a login node, so nothing is timed on a GPU or by a whole training.
  std::size_t worthwhile_tasks(const std::vector<Bundle>& bundles) const {
    const SlurmSettings& settings = supervisor_.settings();
    const std::size_t filled = (bundles.size() + settings.cpus - 1) / settings.cpus;
    if (device_.cuda || !trainer_->capabilities().times_steps || filled == 1) return filled;
    double cost = 0;
    for (const Bundle& bundle : bundles) cost += bundle.cost;
    const Estimate first = runner_.local_.estimate(subject_, bundles[0].jobs_from(jobs_));
    const double tasks =
        first.seconds * cost / bundles[0].cost / settings.cpus / settings.min_task_seconds;
    return static_cast<std::size_t>(
        std::clamp(std::floor(tasks), 1.0, static_cast<double>(filled)));
  }

  /// A retry uses more tasks, so that a job which crashes its task takes few other jobs with it.
  void order(const std::vector<std::size_t>& indices, std::size_t room, bool is_retry) {
    if (room == 0) return;
    const std::vector<Bundle> bundles = bundle_jobs(*trainer_, jobs_, indices);
    const std::size_t wanted = is_retry ? bundles.size() : worthwhile_tasks(bundles);
    auto assigned = distribute(bundles, std::min(supervisor_.most_tasks(), wanted));
    // The other jobs wait for room in the queue, so that the few tasks that fit are not overloaded.
    assigned.resize(std::min(room, assigned.size()));
    std::vector<SlurmTask> tasks(assigned.size());
    for (std::size_t i = 0; i < assigned.size(); ++i) {
      for (const std::size_t index : assigned[i]) {
        tasks[i].keys.push_back(keys_[index]);
        if (trainer_->can_skip_training(jobs_[index])) tasks[i].reused.push_back(keys_[index]);
      }
    }
    supervisor_.submit_tasks(tasks, [&](const Path& folder) {
      write_task_project(runner_.project_, folder);
      for (std::size_t i = 0; i < assigned.size(); ++i) {
        write_record(SlurmTask{folder, i}.file("order"),
                     order_of(Bundle{.indices = assigned[i]}.jobs_from(jobs_), device_, folder));
      }
      return "exec " + shell_words({executable_path().string(), "task", folder.string()});
    });
  }

  SlurmRunner& runner_;
  Supervisor& supervisor_;
  engine::Device device_;
  const Subject& subject_;
  std::span<const Job> jobs_;
  const InstanceConsumer& consume_;
  std::unique_ptr<Trainer> trainer_;
  Names keys_;
  std::vector<std::size_t> pending_;
  Progress progress_;
  Stopwatch watch_;
};

void SlurmRunner::run(const Subject& subject, std::span<const Job> jobs, const std::string& stage,
                      const InstanceConsumer& consume) {
  Round round(*this, subject, jobs, stage, consume);
  supervisor_().until([&](const std::vector<SlurmTask>& tasks) { return round.advance(tasks); });
}

void perform(const SlurmTask& task, const Subject& subject, const engine::Device& device,
             Runner& runner) {
  const Json order = read_record(task.file("order"));
  if (order.is_null()) throw RunError("{}: cannot be read", task.file("order").string());
  const std::vector<Job> jobs = jobs_in(order, subject, device, task.folder);
  std::ofstream report(task.file("report"), std::ios::app);
  runner.run(subject, jobs, "task", [&](std::size_t index, const Instance& instance) {
    report << to_text(Json::array({jobs[index].key(device), instance.status, instance.reason}))
           << '\n'
           << std::flush;
  });
}

std::size_t count_finished(const SlurmTask& task) { return read_report(task).size(); }

}  // namespace deepassay::cluster
