#include "project/program/workspace.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <deque>

namespace deepassay {
namespace {

namespace fs = std::filesystem;

/// Every job makes its own copies, so these limits keep a folder of data from slowing each down.
constexpr std::size_t most_mirrored_entries = 5000;
constexpr std::uintmax_t largest_copied_file = 16'000'000;
constexpr std::uintmax_t most_copied_bytes = 200'000'000;

std::vector<fs::directory_entry> entries_of(const Path& folder, std::size_t most = SIZE_MAX) {
  std::vector<fs::directory_entry> entries;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entries.size() > most) break;
    entries.push_back(entry);
  }
  return entries;
}

/// Turns a link to a folder into a folder of links.
void unfold(const Path& real, const Path& mirror) {
  if (is_directory(symlink_status(mirror))) return;
  fs::remove(mirror);
  create_directory(mirror);
  for (const fs::directory_entry& entry : entries_of(real))
    create_symlink(entry.path(), mirror / entry.path().filename());
}

void unfold_down_to(const Path& folder, const Workspace& workspace) {
  Path real;
  for (const Path& part : folder) {
    real /= part;
    unfold(real, workspace.mirrored(real));
  }
}

/// Resets the access time. The hook learns from its change that the file was read, even if compiled
/// code read it.
void mark_unread(const Path& path) {
  const std::array<timespec, 2> times{{{0, 0}, {0, UTIME_OMIT}}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

bool is_tooling(const Path& folder) {
  const std::string name = folder.filename().string();
  std::error_code ignored;
  return name.starts_with('.') || name == "__pycache__" || name == "deepassay-out" ||
         exists(folder / "pyvenv.cfg", ignored) || exists(folder / "conda-meta", ignored);
}

/// The walk is breadth first, so files near the top are copied before the limits are reached.
void copy_small_files(const Program& program, const Workspace& workspace) {
  std::size_t entries_left = most_mirrored_entries;
  std::uintmax_t bytes_left = most_copied_bytes;
  for (std::deque folders{program.folder}; !folders.empty(); folders.pop_front()) {
    const std::vector<fs::directory_entry> entries = entries_of(folders.front(), entries_left);
    if (entries.size() > entries_left) continue;
    entries_left -= entries.size();
    unfold(folders.front(), workspace.mirrored(folders.front()));
    for (const fs::directory_entry& entry : entries) {
      std::error_code failed;
      const Path mirror = workspace.mirrored(entry.path());
      if (entry.is_directory(failed) && !entry.is_symlink(failed) && !is_tooling(entry.path()) &&
          entry.path() != program.store.parent_path())
        folders.push_back(entry.path());
      if (!entry.is_regular_file(failed)) continue;
      const std::uintmax_t size = entry.file_size(failed);
      if (size <= std::min(largest_copied_file, bytes_left) &&
          access(entry.path().c_str(), R_OK) == 0) {
        bytes_left -= size;
        fs::remove(mirror);
        copy_file(entry.path(), mirror);
      }
      mark_unread(mirror);
    }
  }
}

}  // namespace

Workspace::Workspace(const Program& program, std::string name) : name_(std::move(name)) {
  try {
    slot_ = Slot::take(program);
    unfold_down_to(program.folder, *this);
    copy_small_files(program, *this);
  } catch (const fs::filesystem_error& error) {
    throw RunError(
        "a working folder could not be made in {} ({}); make room or allow writing there",
        (program.store / "jobs").string(), error.code().message());
  }
}

Workspace::~Workspace() { Slot::give_back(std::move(slot_)); }

void Workspace::replace(const Path& path, const Path& content) const {
  unfold_down_to(path.lexically_normal().parent_path(), *this);
  fs::remove(mirrored(path));
  create_symlink(absolute(content), mirrored(path));
}

}  // namespace deepassay
