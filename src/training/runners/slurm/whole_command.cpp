#include "training/runners/slurm/whole_command.hpp"

#include <fstream>
#include <sstream>
#include <utility>

#include "core/platform.hpp"
#include "core/process/tool.hpp"

namespace deepassay::cluster {
namespace {

std::string text_from(const Path& path, std::size_t start) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(start));
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string command_lines(const Ledger& ledger, const SlurmTask& task) {
  Names words = ledger.state().words;
  words.insert(words.begin(), executable_path().string());
  return fmt::format("{} > {}\necho $? > {}", shell_words(words),
                     shell_words({task.file("output").string()}),
                     shell_words({task.file("status").string()}));
}

}  // namespace

CommandResult run_as_one_task(Supervisor& supervisor, const std::string& key, std::ostream& log) {
  const Ledger& ledger = supervisor.ledger();
  CommandResult result;
  std::map<Path, std::size_t> relayed;
  bool is_joining = !supervisor.is_a_job();
  supervisor.until([&](const std::vector<SlurmTask>& tasks) {
    std::vector<const SlurmTask*> attempts;
    for (const SlurmTask& task : tasks) {
      if (ledger.owns(task) && task.keys == Names{key}) attempts.push_back(&task);
    }
    // A task that ended before this command was given may have seen other data.
    if (std::exchange(is_joining, false) && !attempts.empty() && attempts.back()->exit_status()) {
      std::error_code ignored;
      for (const SlurmTask* ended : std::exchange(attempts, {})) remove_all(ended->folder, ignored);
    }
    ledger.set_stage("the whole command");
    if (!attempts.empty()) {
      const SlurmTask& last = *attempts.back();
      const std::string news = text_from(last.file("log"), relayed[last.folder]);
      relayed[last.folder] += news.size();
      log << news << std::flush;
      if (last.is_alive()) return false;
      if (const std::optional<int> status = last.exit_status()) {
        result = {*status, text_from(last.file("output"), 0)};
        return true;
      }
      if (attempts.size() > supervisor.settings().retries)
        throw RunError("the {}", last.describe_loss(attempts.size()));
    }
    if (supervisor.room(tasks) == 0) return false;
    supervisor.submit_tasks({SlurmTask{.keys = {key}}}, [&](const Path& folder) {
      return command_lines(ledger, SlurmTask{folder});
    });
    return false;
  });
  return result;
}

}  // namespace deepassay::cluster
