#include "training/runners/slurm/shell_tasks.hpp"

#include "core/process/tool.hpp"

namespace deepassay::cluster {
namespace {

struct Attempts {
  bool is_queued = false;
  std::vector<const SlurmTask*> ended;
};

std::map<std::string, Attempts> attempts_in(const Ledger& ledger,
                                            const std::vector<SlurmTask>& tasks) {
  std::map<std::string, Attempts> all;
  for (const SlurmTask& task : tasks) {
    if (task.keys.size() != 1) continue;
    Attempts& attempts = all[task.keys[0]];
    attempts.is_queued = attempts.is_queued || task.is_alive();
    if (ledger.owns(task) && !task.is_alive()) attempts.ended.push_back(&task);
  }
  return all;
}

void submit_shell_tasks(Supervisor& supervisor, const std::vector<const ShellTask*>& scripts) {
  std::vector<SlurmTask> tasks;
  tasks.reserve(scripts.size());
  for (const ShellTask* each : scripts) tasks.push_back({.keys = {name_of(*each)}});
  supervisor.submit_tasks(tasks, [&](const Path& folder) {
    std::string lines = fmt::format("case ${} in\n", task_variable);
    for (std::size_t i = 0; i < scripts.size(); ++i) {
      lines +=
          fmt::format("{}) sh {}; echo $? > {};;\n", i, shell_words({scripts[i]->script.string()}),
                      shell_words({SlurmTask{folder, i}.file("status").string()}));
    }
    return lines + "esac";
  });
}

}  // namespace

std::string name_of(const ShellTask& task) { return task.key + " " + task.script.string(); }

std::set<std::string> submitted_shell_tasks(const Supervisor& supervisor) {
  std::set<std::string> names;
  for (const SlurmTask& task : supervisor.ledger().tasks({}))
    names.insert(task.keys.begin(), task.keys.end());
  return names;
}

QueuedShellTasks::QueuedShellTasks(const Supervisor& supervisor) {
  for (const SlurmTask& task : supervisor.ledger().tasks(read_queue())) {
    const std::string name = task.is_alive() && task.keys.size() == 1 ? task.keys[0] : "";
    if (const std::size_t gap = name.find(' '); gap != std::string::npos)
      keys_[name.substr(gap + 1)] = name.substr(0, gap);
  }
}

bool QueuedShellTasks::has_other_work_for(const ShellTask& task) const {
  const auto found = keys_.find(task.script);
  return found != keys_.end() && found->second != task.key;
}

Names run_shell_tasks(Supervisor& supervisor, const std::string& stage,
                      std::span<const ShellTask> scripts) {
  Names losses(scripts.size());
  supervisor.until([&](const std::vector<SlurmTask>& tasks) {
    supervisor.ledger().set_stage(stage);
    std::map<std::string, Attempts> known = attempts_in(supervisor.ledger(), tasks);
    std::vector<const ShellTask*> wanted;
    bool is_any_queued = false;
    for (std::size_t i = 0; i < scripts.size(); ++i) {
      const auto& [is_queued, ended] = known[name_of(scripts[i])];
      is_any_queued = is_any_queued || is_queued;
      if (is_queued || (!ended.empty() && ended.back()->exit_status())) continue;
      if (ended.size() <= supervisor.settings().retries) {
        wanted.push_back(&scripts[i]);
        continue;
      }
      losses[i] = "its " + ended.back()->describe_loss(ended.size());
    }
    if (wanted.empty()) return !is_any_queued;
    wanted.resize(std::min(wanted.size(), supervisor.room(tasks)));
    if (!wanted.empty()) submit_shell_tasks(supervisor, wanted);
    return false;
  });
  return losses;
}

}  // namespace deepassay::cluster
