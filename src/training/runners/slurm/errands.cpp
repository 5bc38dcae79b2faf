#include "training/runners/slurm/errands.hpp"

#include "core/process/tool.hpp"

namespace deepassay::cluster {
namespace {

struct Attempts {
  bool is_queued = false;
  std::vector<const Task*> ended;
};

std::map<std::string, Attempts> attempts_in(const Ledger& ledger, const std::vector<Task>& tasks) {
  std::map<std::string, Attempts> all;
  for (const Task& task : tasks) {
    if (task.keys.size() != 1) continue;
    Attempts& attempts = all[task.keys[0]];
    attempts.is_queued = attempts.is_queued || task.is_alive();
    if (ledger.owns(task) && !task.is_alive()) attempts.ended.push_back(&task);
  }
  return all;
}

void submit_errands(Supervisor& supervisor, const std::vector<const Errand*>& errands) {
  std::vector<Task> tasks;
  tasks.reserve(errands.size());
  for (const Errand* errand : errands) tasks.push_back({.keys = {name_of(*errand)}});
  supervisor.submit_tasks(tasks, [&](const Path& folder) {
    std::string lines = fmt::format("case ${} in\n", task_variable);
    for (std::size_t i = 0; i < errands.size(); ++i) {
      lines +=
          fmt::format("{}) sh {}; echo $? > {};;\n", i, shell_words({errands[i]->script.string()}),
                      shell_words({Task{folder, i}.file("status").string()}));
    }
    return lines + "esac";
  });
}

}  // namespace

std::string name_of(const Errand& errand) { return errand.key + " " + errand.script.string(); }

std::set<std::string> submitted_errands(const Supervisor& supervisor) {
  std::set<std::string> names;
  for (const Task& task : supervisor.ledger().tasks({}))
    names.insert(task.keys.begin(), task.keys.end());
  return names;
}

QueuedErrands::QueuedErrands(const Supervisor& supervisor) {
  for (const Task& task : supervisor.ledger().tasks(read_queue())) {
    const std::string name = task.is_alive() && task.keys.size() == 1 ? task.keys[0] : "";
    if (const std::size_t gap = name.find(' '); gap != std::string::npos)
      keys_[name.substr(gap + 1)] = name.substr(0, gap);
  }
}

bool QueuedErrands::has_other_work_for(const Errand& errand) const {
  const auto found = keys_.find(errand.script);
  return found != keys_.end() && found->second != errand.key;
}

Names run_errands(Supervisor& supervisor, const std::string& stage,
                  std::span<const Errand> errands) {
  Names losses(errands.size());
  supervisor.until([&](const std::vector<Task>& tasks) {
    supervisor.ledger().update({{"stage", stage}});
    std::map<std::string, Attempts> known = attempts_in(supervisor.ledger(), tasks);
    std::vector<const Errand*> wanted;
    bool is_any_queued = false;
    for (std::size_t i = 0; i < errands.size(); ++i) {
      const auto& [is_queued, ended] = known[name_of(errands[i])];
      is_any_queued = is_any_queued || is_queued;
      if (is_queued || (!ended.empty() && ended.back()->exit_status())) continue;
      if (ended.size() <= supervisor.settings().retries) {
        wanted.push_back(&errands[i]);
        continue;
      }
      losses[i] = fmt::format("its Slurm task was lost {}, and the last time {}",
                              count_of(ended.size(), "time"), ended.back()->describe_loss());
    }
    if (wanted.empty()) return !is_any_queued;
    wanted.resize(std::min(wanted.size(), supervisor.room(tasks)));
    if (!wanted.empty()) submit_errands(supervisor, wanted);
    return false;
  });
  return losses;
}

}  // namespace deepassay::cluster
