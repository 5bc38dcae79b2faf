#include "training/runners/slurm/ledger.hpp"

#include <fmt/format.h>

#include <chrono>
#include <fstream>

#include "core/folder.hpp"
#include "core/hash.hpp"
#include "core/process/tool.hpp"

namespace deepassay::cluster {
namespace {

constexpr std::size_t max_record_bytes = 1'000'000'000;

std::vector<Path> folders_in(const Path& parent) {
  std::error_code ignored;
  if (!is_directory(parent, ignored)) return {};
  std::vector<Path> folders = list_folder(parent);
  std::erase_if(folders, [&](const Path& path) { return !is_directory(path, ignored); });
  return folders;
}

using Jobs = std::map<std::string, std::map<std::size_t, QueuedJob>>;

void add_tasks(const Path& submission, const std::map<std::size_t, QueuedJob>& jobs,
               std::vector<Task>& tasks) {
  const Json record = read_record(submission / "tasks.json");
  if (record.is_null()) return;
  std::size_t index = 0;
  for (const Json& listed : record.at("tasks")) {
    Task& task = tasks.emplace_back(Task{submission, index++, listed.at("keys").get<Names>(),
                                         listed.at("reused").get<Names>()});
    if (const auto job = jobs.find(task.index); job != jobs.end()) task.job = job->second;
  }
}

}  // namespace

Json read_record(const Path& path) {
  // One open file is read, since another process may replace it at any moment.
  std::ifstream file(path, std::ios::binary);
  std::error_code ignored;
  if (!file || file_size(path, ignored) > max_record_bytes) return nullptr;
  Json record = Json::parse(file, nullptr, false);
  if (!record.is_object()) record = nullptr;
  return record;
}

void write_record(const Path& path, const Json& record) {
  write_atomically(path, to_text(record) + "\n");
}

Path Task::file(std::string_view extension) const {
  return folder / fmt::format("{}.{}", index, extension);
}

std::optional<int> Task::exit_status() const {
  int status = -1;
  if (std::ifstream(file("status")) >> status && status >= 0 && status <= 3) return status;
  return std::nullopt;
}

std::string Task::describe_loss() const {
  std::ifstream log(file("log"));
  std::string last;
  for (std::string line; std::getline(log, line);) {
    if (!trim(line).empty()) last = line;
  }
  return fmt::format("it {}{}; see {}", job ? "ended as " + job->state : "left the queue",
                     last.empty() ? "" : " (" + last.substr(0, 300) + ")", file("log").string());
}

Ledger Ledger::of(const Path& store, const Names& words, const Path& working_folder) {
  const std::string name = digest_of(working_folder.string() + "\n" + shell_words(words));
  return Ledger(absolute(store / "slurm" / name.substr(0, 10)).lexically_normal());
}

std::vector<Ledger> Ledger::all_in(const Path& store) {
  std::vector<Ledger> ledgers;
  for (const Path& folder : folders_in(absolute(store / "slurm").lexically_normal())) {
    const Json state = Ledger(folder).state();
    if (state.contains("words") && state.value("format_version", 0) == 1)
      ledgers.emplace_back(folder);
  }
  return ledgers;
}

bool Ledger::is_running() const {
  const Json record = state();
  return record.contains("state") && record.at("state") == "running";
}

void Ledger::update(const Json& changes) const {
  Json record = state();
  record.update(changes);
  write_record(folder_ / "run.json", record);
}

void Ledger::clear(const std::vector<QueuedJob>& queue) const {
  std::error_code ignored;
  if (!exists(folder_, ignored)) return;
  for (const Path& part : list_folder(folder_)) {
    if (living(queue, job_name(part.filename().string())).empty()) remove_all(part, ignored);
  }
  remove(folder_, ignored);
}

Names Ledger::successors(const std::vector<QueuedJob>& queue) const {
  Names ids;
  for (const QueuedJob& job : queue) {
    if (job.name == supervisor_name() && job.is_alive() && job.state != "COMPLETING" &&
        job.id != environment_value("SLURM_JOB_ID"))
      ids.push_back(job.id);
  }
  return ids;
}

Names Ledger::living(const std::vector<QueuedJob>& queue, const std::string& name) {
  std::set<std::string> ids;
  for (const QueuedJob& job : queue) {
    if (job.is_alive() && job.name.starts_with(name)) ids.insert(job.id);
  }
  return {ids.begin(), ids.end()};
}

Path Ledger::add_submission(const std::vector<Task>& tasks) const {
  // The time keeps it apart from the jobs of an earlier run that Slurm still lists.
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  Path submission =
      folder_ / std::to_string(std::chrono::duration_cast<std::chrono::milliseconds>(now).count());
  Json listed = Json::array();
  for (const Task& task : tasks) listed.push_back({{"keys", task.keys}, {"reused", task.reused}});
  write_record(submission / "tasks.json", {{"tasks", listed}});
  return submission;
}

std::vector<Task> Ledger::tasks(const std::vector<QueuedJob>& queue) const {
  Jobs jobs;
  for (const QueuedJob& job : queue) jobs[job.name][job.task] = job;
  std::vector<Task> own;
  std::vector<Task> others;
  for (const Path& run : folders_in(folder_.parent_path())) {
    for (const Path& submission : folders_in(run)) {
      const std::string name = Ledger(run).job_name(submission.filename().string());
      if (run == folder_ || jobs.contains(name))
        add_tasks(submission, jobs[name], run == folder_ ? own : others);
    }
  }
  for (Task& task : others) {
    if (task.is_alive()) own.push_back(std::move(task));
  }
  return own;
}

}  // namespace deepassay::cluster
