#include "core/folder.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"

namespace deepassay {
namespace {

/// Splits a name into letters and numbers. A number sorts where its first digit would.
std::vector<std::pair<char, double>> sort_key(std::string_view name) {
  std::vector<std::pair<char, double>> key;
  for (const char* at = name.begin(); at != name.end();) {
    auto& [letter, number] = key.emplace_back(*at, 0);
    if (letter < '0' || letter > '9') {
      ++at;
      continue;
    }
    letter = '0';
    at = std::from_chars(at, name.end(), number, std::chars_format::fixed).ptr;
    if (*(at - 1) == '.') --at;
  }
  return key;
}

}  // namespace

bool naturally_before(std::string_view left, std::string_view right) {
  return std::pair(sort_key(left), left) < std::pair(sort_key(right), right);
}

std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (!entry.path().filename().string().starts_with('.')) paths.push_back(entry.path());
  }
  if (error) throw InputError("{}: cannot be listed: {}", folder.string(), error.message());
  std::ranges::sort(paths, naturally_before, [](const Path& path) { return path.string(); });
  return paths;
}

std::string as_file_name(std::string name) {
  std::ranges::replace(name, '/', '_');
  return name.empty() || name.starts_with('.') ? "_" + name : name;
}

}  // namespace deepassay
