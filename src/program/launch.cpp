#include "program/launch.hpp"

#include <fstream>
#include <mutex>

#include "core/hash.hpp"
#include "embedded/python_package.hpp"
#include "program/temporary_folder.hpp"

namespace deepassay {
namespace {

constexpr std::streamoff kept_log_bytes = 100'000;

/// The hook comes from us and not from the user's environment, so the two always match.
Path unpack_hook(const Program& program) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const Path folder = program.store / "hooks" / hook_digest();
  const Path starter = folder / "start.py";
  if (exists(starter)) return starter;
  for (const auto& [name, text] : embedded::python_package)
    write_atomically(folder / "deepassay" / name, text);
  write_atomically(
      starter, "from deepassay.hook.main import main\n\nif __name__ == '__main__':\n    main()\n");
  return starter;
}

bool holds(const Path& folder, const Path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::vector<Path> writable_folders(const Program& program, const Workspace& workspace,
                                   const Path& temporary) {
  std::vector<Path> folders{"/dev", "/proc", "/tmp"};
  const Path home = environment_value("HOME");
  for (const char* cache :
       {".cache", ".keras", ".nv", ".triton", "scikit_learn_data", "tensorflow_datasets"}) {
    if (!home.empty()) folders.push_back(home / cache);
  }
  std::erase_if(folders, [&](const Path& folder) { return holds(folder, program.folder); });
  folders.insert(folders.end(), {workspace.folder(), temporary});
  folders.insert(folders.end(), program.writable.begin(), program.writable.end());
  return folders;
}

/// Keeps the end of the log in the store, and returns its last line.
std::string keep_log(const Path& log, const Path& kept) {
  std::ifstream file(log, std::ios::binary | std::ios::ate);
  file.seekg(
      std::max<std::streamoff>(0, static_cast<std::streamoff>(file.tellg()) - kept_log_bytes));
  const std::string text(std::istreambuf_iterator<char>(file), {});
  write_atomically(kept, text);
  const std::string_view lines = trim(text);
  return printable(lines.substr(lines.find_last_of("\r\n") + 1, 300));
}

}  // namespace

const std::string& hook_digest() {
  static const std::string digest = [] {
    std::string all;
    for (const auto& [name, text] : embedded::python_package) all += digest_of(text);
    return digest_of(all);
  }();
  return digest;
}

Ending launch(const Program& program, const Workspace& workspace, Json job,
              std::optional<double> time_limit) {
  const Path job_file = workspace.folder() / "job.json";
  // It is not in the workspace, because sockets need short paths.
  const TemporaryFolder temporary;
  Process process{.words = {program.executable.string()},
                  .folder = workspace.mirrored(program.folder),
                  .environment = program.environment,
                  .log = workspace.folder() / "log",
                  .writable = writable_folders(program, workspace, temporary.path()),
                  .time_limit = time_limit};
  process.environment.merge(repeatable_environment());
  process.environment.insert({{"DEEPASSAY_JOB", job_file.string()},
                              {"TMPDIR", temporary.path().string()},
                              {"PWD", process.folder.string()}});
  job["protocol"] = protocol_version;
  if (program.is_script()) {
    process.words.push_back(unpack_hook(program).string());
    job["script"] = workspace.mirrored(program.folder / program.script).string();
    job["arguments"] = program.arguments;
    job["root"] = (workspace.folder() / "root").string();
    job["writable"] = program.writable;
  } else {
    if (holds(program.folder, program.executable))
      process.words[0] = workspace.mirrored(program.executable).string();
    for (const std::string& word : program.arguments)
      process.words.push_back(word == "{job}" ? job_file.string() : word);
  }
  write_atomically(job_file, to_text(job, 2) + "\n");
  Ending ending = run_process(process);
  const Path log = program.store / "logs" / (workspace.name() + ".log");
  const std::string last_line = keep_log(process.log, log);
  if (ending.kind == Ending::Kind::failed && !last_line.empty()) ending.reason += ": " + last_line;
  if (ending.kind != Ending::Kind::finished)
    ending.reason += fmt::format(" (log: {})", proximate(log).string());
  return ending;
}

}  // namespace deepassay
