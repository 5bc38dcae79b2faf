#include "data/sources/media_folder.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "core/error.hpp"
#include "core/folder.hpp"
#include "core/input_files.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

std::vector<Path> visible_entries(const Path& folder) {
  std::vector<Path> entries = list_folder(folder);
  std::erase_if(entries, [](const Path& path) {
    const std::string name = to_lower(path.filename().string());
    return name == "__macosx" || name == "thumbs.db" || name == "desktop.ini";
  });
  for (const Path& entry : entries) {
    std::error_code error;
    if (!fs::exists(entry, error) && fs::is_symlink(entry, error))
      throw InputError("{}: this link leads nowhere; mend or remove it", entry.string());
  }
  return entries;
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
    for (const Path& entry : visible_entries(folder)) {
      if (!fs::is_directory(entry)) {
        files.push_back(entry);
      } else if (fs::is_symlink(entry)) {
        waiting.push_back(entry);
      } else {
        waiting.push_front(entry);
      }
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Names subfolders(const Path& folder) {
  Names names;
  for (const Path& entry : visible_entries(folder)) {
    if (fs::is_directory(entry)) names.push_back(entry.filename());
  }
  std::ranges::sort(names);
  note_listing(folder, std::vector<Path>(names.begin(), names.end()));
  return names;
}

std::vector<Path> list_media(const Path& folder, Names& warnings, const Names& ignored) {
  const Names readable{".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".wav"};
  const Names unreadable{".bmp", ".gif",  ".webp", ".tif",  ".tiff", ".ppm",  ".pgm",
                         ".pbm", ".jp2",  ".heic", ".avif", ".dcm",  ".mp3",  ".flac",
                         ".ogg", ".opus", ".m4a",  ".aac",  ".aif",  ".aiff", ".au"};
  std::vector<Path> files;
  std::vector<Path> refused;
  std::vector<Path> others;
  std::set<std::string> refused_endings;
  for (const Path& file : files_below(folder)) {
    const std::string ending = to_lower(file.extension().string());
    if (std::ranges::count(ignored, ending) > 0) continue;
    if (std::ranges::count(readable, ending) > 0) {
      files.push_back(file);
    } else if (std::ranges::count(unreadable, ending) > 0) {
      refused.push_back(file);
      refused_endings.insert(ending.substr(1));
    } else {
      others.push_back(file);
    }
  }
  if (!refused.empty()) {
    throw InputError(
        "{}: {}, such as {}, cannot be read; convert them to PNG, JPEG or WAV, or leave them out "
        "with the set's key 'ignore: [{}]'",
        folder.string(), count_of(refused.size(), "file"), quote(refused[0].filename().string()),
        join_words({refused_endings.begin(), refused_endings.end()}, ", "));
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
