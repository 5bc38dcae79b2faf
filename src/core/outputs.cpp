#include "core/outputs.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <mutex>
#include <set>

#include "core/error.hpp"
#include "core/input_files.hpp"
#include "core/output_record.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view earlier_shelf = "earlier";
constexpr std::string_view adopted_shelf = "adopted";

struct Folders {
  std::mutex mutex;
  Path output;
  std::set<Path> compacted;
};

Folders& folders() {
  static Folders all;
  return all;
}

Path resolved_folder(const Path& folder) {
  const Path whole = fs::absolute(folder / ".");
  std::error_code error;
  const Path real = fs::weakly_canonical(whole, error);
  return ((error ? whole : real) / "").lexically_normal().parent_path();
}

/// Pairs a path with the record that tells whether we wrote the file.
class OutputFile {
 public:
  explicit OutputFile(const Path& path)
      : given_(path),
        file_(resolved_folder(path.parent_path()) / path.filename()),
        folder_(folder_of(file_)),
        record_(folder_) {}

  const Path& file() const { return file_; }
  const OutputRecord& record() const { return record_; }

  /// Returns the status of the path itself, without following a link.
  fs::file_status status() const {
    std::error_code ignored;
    return symlink_status(file_, ignored);
  }

  bool is_ours() const {
    return is_regular_file(status()) && !is_input(file_) && record_.matches(file_);
  }

  /// Returns why the file must not be replaced, or an empty text if nothing would be lost.
  std::string_view obstacle() const {
    const std::string_view at_a_glance = look();
    if (at_a_glance.empty() || !record_.exists()) return at_a_glance;
    // Check again under the lock, since another command may be writing the same file.
    const FileLock lock = record_.lock();
    return look();
  }

  [[noreturn]] void refuse(std::string_view obstacle) const {
    throw InputError("{}: {}", given_.string(), obstacle);
  }

  /// A file that has this very content becomes ours, but an input or a link stays untouched.
  bool needs_writing(std::string_view content) const {
    const std::string_view why_not = obstacle();
    if (why_not.empty()) return true;
    std::error_code ignored;
    if (file_size(file_, ignored) != content.size()) refuse(why_not);
    std::ifstream present(file_, std::ios::binary);
    if (!std::equal(content.begin(), content.end(), std::istreambuf_iterator<char>(present)))
      refuse(why_not);
    return is_regular_file(status()) && !is_input(file_);
  }

  /// Calls `action` while no other process changes a file of this record.
  template <class Action>
  void change(const Action& action) const {
    const FileLock lock = record_.lock();
    if (is_first_change()) record_.compact();
    try {
      action();
    } catch (const fs::filesystem_error& error) {
      throw RunError("{}: cannot be moved or removed: {}", given_.string(), error.code().message());
    }
  }

 private:
  static Path folder_of(const Path& file) {
    const std::scoped_lock lock(folders().mutex);
    const Path& output = folders().output;
    const Path own = file.parent_path();
    return !output.empty() && std::ranges::mismatch(output, own).in1 == output.end() ? output : own;
  }

  std::string_view look() const {
    const fs::file_status found = status();
    if (!exists(found)) return {};
    if (is_directory(found)) return "is a folder; move it away, or name a file to write";
    if (is_input(file_))
      return "is also read, and would be lost; read a copy of it, or write to another place";
    std::error_code ignored;
    if (is_regular_file(found) && (file_size(file_, ignored) == 0 || record_.matches(file_)))
      return {};
    if (is_regular_file(found) && record_.names(file_))
      return "was changed after deepassay wrote it, and would be lost; move it away, or write to "
             "another place";
    return "is not a file that deepassay wrote there, and would be lost; move it away, or write to "
           "another place";
  }

  bool is_first_change() const {
    const std::scoped_lock lock(folders().mutex);
    return folders().compacted.insert(folder_).second;
  }

  Path given_;
  Path file_;
  Path folder_;
  OutputRecord record_;
};

}  // namespace

void set_output_folder(const Path& folder) {
  const std::scoped_lock lock(folders().mutex);
  folders().output = resolved_folder(folder);
}

bool is_replaceable(const Path& path) { return OutputFile(path).obstacle().empty(); }

void require_replaceable(const Path& path) {
  const OutputFile output(path);
  if (const std::string_view obstacle = output.obstacle(); !obstacle.empty())
    output.refuse(obstacle);
}

void write_output(const Path& path, std::string_view content) {
  const OutputFile output(path);
  if (!output.needs_writing(content)) return;
  output.change([&] {
    output.record().add(output.file(), content);
    write_atomically(path, content);
    fs::remove(output.record().shelved(earlier_shelf, output.file()));
  });
}

void write_outputs(const std::map<Path, std::string>& files) {
  for (const auto& [path, content] : files) OutputFile(path).needs_writing(content);
  for (const auto& [path, content] : files) write_output(path, content);
}

void remove_output(const Path& path) {
  const OutputFile output(path);
  if (!exists(output.status()) || !output.record().exists()) return;
  output.change([&] {
    if (output.is_ours()) fs::remove(output.file());
  });
}

Path free_stem(Path stem, const Names& endings) {
  const auto is_free = [&](const std::string& ending) {
    return is_replaceable(stem.string() + ending);
  };
  while (!std::ranges::all_of(endings, is_free)) stem += "-again";
  return stem;
}

bool was_output(const Path& path) {
  const OutputFile output(path);
  return output.record().names(output.file());
}

bool set_aside(const Path& path) {
  const OutputFile output(path);
  if (!exists(output.status()) || !output.record().exists()) return false;
  bool is_moved = false;
  output.change([&] {
    if (!output.is_ours()) return;
    const Path place = output.record().shelved(earlier_shelf, output.file());
    create_directories(place.parent_path());
    fs::rename(output.file(), place);
    is_moved = true;
  });
  return is_moved;
}

void put_back(const Path& path) {
  const OutputFile output(path);
  const Path place = output.record().shelved(earlier_shelf, output.file());
  const auto is_wanted = [&] {
    std::error_code ignored;
    return is_regular_file(place, ignored) && !exists(output.status());
  };
  if (!is_wanted()) return;
  output.change([&] {
    if (!is_wanted()) return;
    create_directories(output.file().parent_path());
    fs::rename(place, output.file());
    output.record().add(output.file());
  });
}

void adopt_output(const Path& path) {
  const OutputFile output(path);
  output.change([&] {
    if (!is_regular_file(output.status()) || output.record().names(output.file())) return;
    Path copy = output.record().shelved(adopted_shelf, output.file());
    create_directories(copy.parent_path());
    while (exists(copy)) copy += "-again";
    // We only ever replace a file by renaming, so a second name keeps its content at no cost.
    std::error_code unsupported;
    create_hard_link(output.file(), copy, unsupported);
    if (unsupported) copy_file(output.file(), copy);
    output.record().add(output.file());
  });
}

}  // namespace deepassay
