#include "core/input_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/mapping.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

struct FileVersion {
  FileStamp stamp;
  /// A mapped file has no hash, since that would mean reading all of it.
  std::optional<std::uint64_t> hash;

  /// A file that was only touched or checked out again counts as the same version.
  bool is_same(const FileVersion& other) const {
    if (hash && other.hash) return hash == other.hash;
    return stamp.inode == other.stamp.inode && stamp.size == other.stamp.size &&
           stamp.modified_nanoseconds == other.stamp.modified_nanoseconds;
  }
};

struct Register {
  std::mutex mutex;
  bool is_watching = false;
  Path working_folder;
  /// Each ignored folder ends with a separator.
  std::set<std::string> ignored;
  std::map<std::string, FileVersion> read;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> read_by_inode;
  std::map<std::string, std::uint64_t> listed;
  std::set<std::string> read_in_two_versions;
  std::set<std::string> editable;
  std::set<std::string> variables;
  /// These paths have their links resolved.
  std::set<Path> named;

  std::string key(const Path& path) const { return (working_folder / path).string(); }

  bool is_ignored(const Path& path) const {
    const std::string plain = (working_folder / path).lexically_normal().string();
    return std::ranges::any_of(
        ignored, [&](const std::string& folder) { return plain.starts_with(folder); });
  }

  /// Returns the name under which this very file was read.
  std::optional<std::string> name_read(const Path& path) const {
    const std::optional<FileStamp> stamp = FileStamp::of(path);
    if (!stamp) return std::nullopt;
    const auto found = read_by_inode.find({stamp->device, stamp->inode});
    std::error_code missing;
    // The inode of a deleted file may have been reused.
    if (found == read_by_inode.end() || !read.contains(found->second) ||
        !fs::equivalent(found->second, path, missing))
      return std::nullopt;
    return found->second;
  }
};

Register& the_register() {
  static Register inputs;
  return inputs;
}

Path resolved(const Path& path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

[[noreturn]] void fail_for_change(const Path& path) {
  throw RunError("{}: was changed while in use; run the command again",
                 path.lexically_normal().string());
}

bool still_holds(const Path& path, FileVersion& version) {
  const std::optional<FileStamp> stamp = FileStamp::of(path);
  // A missing file is no change if its folder is gone too, as a temporary folder may be.
  if (!stamp) return !FileStamp::of(path.parent_path());
  if (*stamp == version.stamp) return true;
  if (stamp->size != version.stamp.size) return false;
  FileVersion now{*stamp};
  if (version.hash) {
    std::ifstream file(path, std::ios::binary);
    now.hash = hash64(std::string(std::istreambuf_iterator<char>(file), {}), 0);
  }
  if (!version.is_same(now)) return false;
  version = now;
  return true;
}

}  // namespace

std::optional<FileStamp> FileStamp::of(const Path& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return std::nullopt;
  const auto nanoseconds = [](const timespec& time) {
    return (static_cast<std::int64_t>(time.tv_sec) * 1'000'000'000) + time.tv_nsec;
  };
  return FileStamp{facts.st_dev, facts.st_ino, facts.st_size, nanoseconds(facts.st_mtim),
                   nanoseconds(facts.st_ctim)};
}

void watch_input_files() {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  inputs.is_watching = true;
  inputs.working_folder = fs::current_path();
}

void ignore_reads_in(const Path& folder) {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  if (!inputs.is_watching) return;
  const Path whole = inputs.working_folder / folder;
  std::error_code unreadable;
  for (const Path& form : {whole.lexically_normal(), fs::weakly_canonical(whole, unreadable)}) {
    if (!form.empty()) inputs.ignored.insert((form / "").string());
  }
}

void note_read(const Path& path, const std::optional<FileStamp>& stamp,
               std::optional<std::string_view> content) {
  if (!stamp) return;
  const FileVersion version{*stamp, content ? std::optional(hash64(*content, 0)) : std::nullopt};
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  if (!inputs.is_watching || inputs.is_ignored(path)) return;
  const auto entry = inputs.read.try_emplace(inputs.key(path), version).first;
  inputs.read_by_inode[{stamp->device, stamp->inode}] = entry->first;
  if (entry->second.is_same(version)) return;
  // The conflict is recorded because a caller may catch the error and go on to a result.
  inputs.read_in_two_versions.insert(entry->first);
  fail_for_change(path);
}

void note_listing(const Path& folder, std::span<const Path> files) {
  std::uint64_t hash = 0;
  for (const Path& file : files) hash = hash64(file.native(), hash);
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  if (!inputs.is_watching || inputs.is_ignored(folder)) return;
  if (inputs.listed.try_emplace(folder.string(), hash).first->second == hash) return;
  inputs.read_in_two_versions.insert(folder.string());
  fail_for_change(folder);
}

void note_variable(const std::string& name) {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  inputs.variables.insert(name);
}

std::vector<Path> files_read() {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  std::vector<Path> files;
  files.reserve(inputs.read.size());
  for (const auto& [name, version] : inputs.read) files.emplace_back(name);
  return files;
}

std::vector<std::string> noted_variables() {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  return {inputs.variables.begin(), inputs.variables.end()};
}

void forget_read(const Path& path) {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  if (!inputs.is_watching) return;
  for (const std::string& name : {inputs.key(path), inputs.name_read(path).value_or("")}) {
    inputs.read.erase(name);
    inputs.read_in_two_versions.erase(name);
  }
}

void allow_edits(const Path& path) {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  inputs.editable.insert(inputs.key(path));
}

void protect_input(const Path& path) {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  if (Path real = resolved(path); !real.empty()) inputs.named.insert(std::move(real));
}

void release_input(const Path& path) {
  forget_read(path);
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  inputs.named.erase(resolved(path));
}

bool is_input(const Path& path) {
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  for (Path real = resolved(path); real.has_relative_path(); real = real.parent_path()) {
    if (inputs.named.contains(real)) return true;
  }
  return inputs.name_read(path).has_value();
}

void require_inputs_unchanged() {
  require_mapped_files_unchanged();
  Register& inputs = the_register();
  const std::scoped_lock lock(inputs.mutex);
  if (!inputs.read_in_two_versions.empty()) fail_for_change(*inputs.read_in_two_versions.begin());
  for (auto& [name, version] : inputs.read) {
    if (!inputs.editable.contains(name) && !still_holds(name, version)) fail_for_change(name);
  }
}

}  // namespace deepassay
