#include "project/program/read_record.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <mutex>
#include <set>

#include "core/folder.hpp"
#include "core/hash.hpp"
#include "core/input_files.hpp"
#include "core/process/write_policy.hpp"

namespace deepassay {
namespace {

/// The contents that each file was first seen with. Two commands at once may have seen two.
using ReadRecord = std::map<std::string, std::set<std::string>>;

/// The record survives edits of the command's code, since edited code mostly reads the same files.
Path record_folder(const Program& program) {
  const Json command = program.arguments;
  return program.store / "reads" / digest_of(to_text(command));
}

ReadRecord load_record(const Path& folder) {
  ReadRecord record;
  for (const Path& part : is_directory(folder) ? list_folder(folder) : std::vector<Path>()) {
    const Json files = Json::parse(read_file(part, 1'000'000'000), nullptr, false);
    if (!files.is_array()) continue;
    for (const Json& file : files) record[file.at(0)].insert(file.at(1).get<std::string>());
  }
  return record;
}

bool is_system_file(const Path& path) {
  constexpr std::array folders{"/bin", "/dev",  "/etc", "/lib", "/lib64", "/proc",
                               "/run", "/sbin", "/sys", "/usr", "/var"};
  return path.filename().string().find(".so") != std::string::npos ||
         std::ranges::any_of(folders, [&](const char* folder) { return is_within(path, folder); });
}

/// A file that changed while the job ran is one that it writes, and no input.
bool is_older(const Path& path, const std::optional<FileStamp>& start) {
  const std::optional<FileStamp> own = FileStamp::of(path);
  return own && start && own->changed_nanoseconds <= start->changed_nanoseconds;
}

/// Installed packages and caches change without a change to the user's program.
bool is_installed_or_cached(const Path& folder, const Path& name) {
  Path path = folder;
  for (const Path& part : name) {
    path /= part;
    std::error_code ignored;
    if ((part != ".." && part.string().starts_with('.')) || part == "__pycache__" ||
        exists(path / "pyvenv.cfg", ignored) || exists(path / "conda-meta", ignored))
      return true;
  }
  return false;
}

}  // namespace

void record_reads(const Program& program, const Workspace& workspace, const Path& log) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  ReadRecord record = load_record(record_folder(program));
  const Path root = workspace.mirrored("/").parent_path();
  const std::optional<FileStamp> start = FileStamp::of(workspace.folder() / "job.json");
  Json added = Json::array();
  std::ifstream file(log);
  for (std::string line; std::getline(file, line, '\0');) {
    const bool is_mirrored = is_within(line, root);
    if (!is_mirrored && (is_system_file(line) || is_within(line, program.store))) continue;
    const Path real = is_mirrored ? "/" / Path(line).lexically_relative(root) : Path(line);
    const Path name = real.lexically_relative(program.folder);
    const bool is_written = std::ranges::any_of(
        program.writable, [&](const Path& folder) { return is_within(real, folder); });
    if (program.file_times.contains(real) || is_written || !is_older(real, start) ||
        is_installed_or_cached(program.folder, name) || !record.try_emplace(name.string()).second)
      continue;
    added.push_back(Json::array({name.string(), digest_of_path(real)}));
  }
  if (!added.empty())
    write_atomically(record_folder(program) / digest_of(to_text(added)), to_text(added));
}

void apply_read_record(Program& program) {
  std::string changes;
  for (const auto& [name, first] : load_record(record_folder(program))) {
    const std::string now = program.watch(name);
    if (first != std::set{now}) changes += name + now;
  }
  if (!changes.empty()) program.digest = digest_of(program.digest + changes);
}

}  // namespace deepassay
