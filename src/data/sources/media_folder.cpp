#include "data/sources/media_folder.hpp"

#include <algorithm>
#include <deque>
#include <fstream>
#include <set>

#include "core/error.hpp"
#include "core/input_files.hpp"
#include "core/interrupt.hpp"
#include "formats/image.hpp"
#include "formats/wav.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

std::vector<fs::directory_entry> visible_entries(const Path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = to_lower(entry.path().filename().string());
    if (name.starts_with('.') || name == "__macosx" || name == "thumbs.db" || name == "desktop.ini")
      continue;
    std::error_code missing;
    if (entry.is_symlink() && !fs::exists(entry.path(), missing))
      throw InputError("{}: this link leads nowhere; mend or remove it", entry.path().string());
    entries.push_back(entry);
  }
  if (error) throw InputError("{}: cannot be listed: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

/// A file's ending only tells that it is meant as an image or a clip. Its content tells the format.
bool is_meant_as_media(const Path& file, const std::string& ending) {
  static const std::set<std::string> endings{"png",  "jpg",  "jpeg", "jpe", "jfif", "bmp",  "gif",
                                             "webp", "tif",  "tiff", "ppm", "pgm",  "pbm",  "pnm",
                                             "jp2",  "heic", "avif", "dcm", "wav",  "mp3",  "flac",
                                             "ogg",  "opus", "m4a",  "aac", "aif",  "aiff", "au"};
  if (!ending.empty() || !fs::is_regular_file(file)) return endings.contains(ending);
  std::string start(64, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return is_image(start) || is_wav(start);
}

/// A name stands for every file whose path ends with it.
bool is_left_out(const Path& file, const std::string& ending, const Names& ignored) {
  return std::ranges::any_of(ignored, [&](const std::string& name) {
    return name == ending || to_lower("/" + file.string()).ends_with("/" + name);
  });
}

bool is_within(const Path& path, const Path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Each folder is read once, however many links lead to it, and by its own name if it has one here.
std::vector<Path> files_below(const Path& top) {
  std::vector<Path> files;
  const Path real_top = fs::canonical(top);
  std::set<Path> visited;
  std::deque<Path> waiting{top};
  while (!waiting.empty()) {
    const Path folder = waiting.front();
    waiting.pop_front();
    const Path real = fs::canonical(folder);
    if (!visited.insert(real).second) continue;
    // Such a link would bring in the files of the other classes.
    if (folder != top &&
        (is_within(real_top, real) || is_within(fs::canonical(folder.parent_path()), real))) {
      throw InputError("{}: this link leads to {}, a folder above it; remove it", folder.string(),
                       real.string());
    }
    for (const fs::directory_entry& entry : visible_entries(folder)) {
      if (!entry.is_directory()) {
        files.push_back(entry);
      } else if (entry.is_symlink()) {
        waiting.push_back(entry);
      } else {
        waiting.push_front(entry);
      }
    }
  }
  std::ranges::sort(files);
  return files;
}

/// Logs hold the paths of the machine that wrote them, so ever shorter ends of a path are tried.
std::optional<Path> find_by_end(const Path& folder, std::string_view name) {
  std::error_code ignored;
  while (!name.empty()) {
    if (fs::is_regular_file(folder / name, ignored)) return folder / name;
    name.remove_prefix(std::min(name.find('/'), name.size() - 1) + 1);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Path> find_named_files(const Path& folder, const Names& names) {
  std::vector<Path> files;
  Names missing;
  for (std::string name : names) {
    throw_if_interrupted();
    std::ranges::replace(name, '\\', '/');
    if (const std::optional<Path> found = find_by_end(folder, name)) {
      files.push_back(*found);
    } else {
      missing.push_back(quote(name.substr(name.rfind('/') + 1)));
    }
  }
  if (missing.empty()) return files;
  // If none is there, the folder is wrong, and a few names are enough to show that.
  const std::size_t count = missing.size();
  const std::size_t most_named = files.empty() ? 3 : 1000;
  if (count > most_named + 1) {
    missing.resize(most_named);
    missing.push_back(fmt::format("{} more", count - most_named));
  }
  throw InputError("it names the {} {}, which {} not in {}; set 'folder' to where the files are",
                   count == 1 ? "file" : "files", join_words(missing), count == 1 ? "is" : "are",
                   folder.empty() ? "." : folder.string());
}

Names subfolders(const Path& folder) {
  Names names;
  for (const fs::directory_entry& entry : visible_entries(folder)) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  note_listing(folder, std::vector<Path>(names.begin(), names.end()));
  return names;
}

std::vector<Path> list_media(const Path& folder, Names& warnings, const Names& ignored) {
  std::vector<Path> files;
  std::vector<Path> others;
  for (Path& file : files_below(folder)) {
    const std::string ending = to_lower(file.extension().string()).erase(0, 1);
    if (is_left_out(file, ending, ignored)) continue;
    std::vector<Path>& list = is_meant_as_media(file, ending) ? files : others;
    list.push_back(std::move(file));
  }
  if (!others.empty()) {
    warnings.push_back(fmt::format(
        "{}: left out {} without the ending of an image or a clip, such as {}", folder.string(),
        count_of(others.size(), "file"), quote(others[0].filename().string())));
  }
  note_listing(folder, files);
  return files;
}

}  // namespace deepassay
