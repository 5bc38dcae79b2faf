#include "training/runners/slurm/ledger.hpp"

#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <map>
#include <set>

#include "core/folder.hpp"
#include "core/hash.hpp"
#include "core/process/tool.hpp"

namespace deepassay::cluster {
namespace {

/// This is far above any real record, and only keeps a damaged file from exhausting memory.
constexpr std::size_t max_record_bytes = 1'000'000'000;

std::vector<Path> folders_in(const Path& parent) {
  std::error_code ignored;
  if (!is_directory(parent, ignored)) return {};
  std::vector<Path> folders = list_folder(parent);
  std::erase_if(folders, [&](const Path& path) { return !is_directory(path, ignored); });
  return folders;
}

void add_tasks(const Path& submission, const std::map<std::size_t, QueuedJob>& jobs,
               std::vector<SlurmTask>& tasks) {
  const Json record = read_record(submission / "tasks.json");
  if (record.is_null()) return;
  std::size_t index = 0;
  for (const Json& listed : record.at("tasks")) {
    SlurmTask& task = tasks.emplace_back(SlurmTask{
        submission, index++, listed.at("keys").get<Names>(), listed.at("reused").get<Names>()});
    if (const auto job = jobs.find(task.index); job != jobs.end()) task.job = job->second;
  }
}

}  // namespace

Json read_record(const Path& path) {
  // The file is opened only once, since another process may replace it at any moment.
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

// The header says what each field means. This file is no result, so the reference omits it.
void RunState::declare(Fields& fields) {
  fields("format_version", format_version, "");
  fields("state", status, "");
  fields("words", words, "");
  fields.added("folder", folder, "");
  fields.added("detached", detached, "");
  fields.added("stage", stage, "");
  fields.added("exit_status", exit_status, "");
  fields.added("message", message, "");
  fields.added("left_tasks", left_tasks, "");
  fields.added("flags", flags, "");
  fields.added("retries", retries, "");
  fields.added("lost_supervisors", lost_supervisors, "");
  fields.added("hold", hold, "");
  fields.added("refused_since", refused_since, "");
}

Path SlurmTask::file(std::string_view extension) const {
  return folder / fmt::format("{}.{}", index, extension);
}

std::optional<int> SlurmTask::exit_status() const {
  int status = -1;
  if (std::ifstream(file("status")) >> status && status >= 0 && status <= 3) return status;
  return std::nullopt;
}

std::string SlurmTask::describe_loss(std::size_t losses) const {
  std::ifstream log(file("log"));
  std::string last;
  for (std::string line; std::getline(log, line);) {
    if (!trim(line).empty()) last = line;
  }
  return fmt::format("Slurm task was lost {}, and the last time it {}{}; see {}",
                     count_of(losses, "time"), job ? "ended as " + job->state : "left the queue",
                     last.empty() ? "" : " (" + last.substr(0, 300) + ")", file("log").string());
}

Ledger Ledger::of(const Path& store, const Names& words, const Path& working_folder) {
  const std::string name = digest_of(working_folder.string() + "\n" + shell_words(words));
  return Ledger(absolute(store / "slurm" / name.substr(0, 10)).lexically_normal());
}

std::vector<Ledger> Ledger::all_in(const Path& store) {
  std::vector<Ledger> ledgers;
  for (const Path& folder : folders_in(absolute(store / "slurm").lexically_normal())) {
    if (Ledger(folder).state().format_version == 1) ledgers.emplace_back(folder);
  }
  return ledgers;
}

RunState Ledger::state() const {
  try {
    return read_json<RunState>(read_record(folder_ / "run.json"));
  } catch (const InputError&) {
    return {};
  }
}

void Ledger::update(const std::function<void(RunState&)>& change) const {
  RunState run = state();
  change(run);
  write_record(folder_ / "run.json", write_json(run));
}

void Ledger::set_stage(const std::string& stage) const {
  update([&](RunState& run) { run.stage = stage; });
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

Path Ledger::add_submission(const std::vector<SlurmTask>& tasks) const {
  // The timestamp keeps this run's jobs apart from those of an earlier run that Slurm still lists.
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  Path submission =
      folder_ / std::to_string(std::chrono::duration_cast<std::chrono::milliseconds>(now).count());
  Json listed = Json::array();
  for (const SlurmTask& task : tasks)
    listed.push_back({{"keys", task.keys}, {"reused", task.reused}});
  write_record(submission / "tasks.json", {{"tasks", listed}});
  return submission;
}

std::vector<SlurmTask> Ledger::tasks(const std::vector<QueuedJob>& queue) const {
  std::map<std::string, std::map<std::size_t, QueuedJob>> jobs;
  for (const QueuedJob& job : queue) jobs[job.name][job.task] = job;
  std::vector<SlurmTask> own;
  std::vector<SlurmTask> others;
  for (const Path& run : folders_in(folder_.parent_path())) {
    for (const Path& submission : folders_in(run)) {
      const std::string name = Ledger(run).job_name(submission.filename().string());
      if (run == folder_ || jobs.contains(name))
        add_tasks(submission, jobs[name], run == folder_ ? own : others);
    }
  }
  for (SlurmTask& task : others) {
    if (task.is_alive()) own.push_back(std::move(task));
  }
  return own;
}

}  // namespace deepassay::cluster
