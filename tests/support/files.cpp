#include "support/files.hpp"

#include <algorithm>
#include <random>

#include "core/error.hpp"

namespace deepassay {

namespace fs = std::filesystem;

Scratch::Scratch() {
  std::random_device entropy;
  path_ = fs::temp_directory_path() / fmt::format("deepassay-test-{:x}{:x}", entropy(), entropy());
  fs::create_directories(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Path Scratch::write(const std::string& name, std::string_view content) const {
  write_atomically(path_ / name, content);
  return path_ / name;
}

Path source_folder() { return DEEPASSAY_SOURCE; }

std::string content_of(const Path& path) { return read_file(path, 100'000'000); }

Json read_json(const Path& path) { return Json::parse(content_of(path)); }

std::vector<Path> files_ending(const Path& folder, const std::string& extension) {
  std::vector<Path> files;
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(folder, ignored)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace deepassay
