#include "methods/output_plan.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <fstream>
#include <iterator>

namespace deepassay {

void OutputPlan::add_result(std::string_view name) {
  saves_result = true;
  uses_folder = true;
  add(fmt::format("{}.json", name));
  add_matches(outdated, fmt::format("tables/{}.*.csv", name));
}

void OutputPlan::add_kind(const ResultKind& kind) {
  add_result(kind.name);
  if (!kind.page.empty()) add(kind.page);
}

void OutputPlan::add_matches(std::vector<Path>& list, const Path& pattern) const {
  std::ranges::move(files_matching(folder, pattern), std::back_inserter(list));
}

std::vector<Path> files_matching(const Path& folder, const Path& pattern) {
  std::vector<Path> found{folder.empty() ? "." : folder};
  for (const Path& part : pattern) {
    std::vector<Path> below;
    for (const Path& parent : found) {
      std::error_code unreadable;
      for (const auto& entry : std::filesystem::directory_iterator(parent, unreadable)) {
        if (fnmatch(part.c_str(), entry.path().filename().c_str(), FNM_PERIOD) == 0)
          below.push_back(entry.path());
      }
    }
    found = std::move(below);
  }
  return found;
}

std::string start_of(const Path& file) {
  std::error_code ignored;
  if (!is_regular_file(file, ignored)) return {};
  std::string start(1000, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.read(start.data(), std::ssize(start));
  start.resize(static_cast<std::size_t>(stream.gcount()));
  return start;
}

}  // namespace deepassay
