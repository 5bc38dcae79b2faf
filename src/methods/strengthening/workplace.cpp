#include "methods/strengthening/workplace.hpp"

#include <algorithm>

namespace deepassay::improve {
namespace {

void add_paths(const Setting& setting, const Path& folder, std::vector<Path>& paths) {
  if (setting.is_scalar()) paths.push_back(folder / setting.scalar);
  for (const Setting& child : setting.children) add_paths(child, folder, paths);
}

}  // namespace

Path Workplace::free_stem(const Path& name) const {
  std::vector<Path> read;
  for (const char* key : {"data", "model"}) {
    if (const Setting* section = project.file.find(key)) add_paths(*section, project_folder, read);
  }
  Path stem = absolute(out / name).lexically_normal();
  const auto is_taken = [&](const Path& file) {
    std::error_code ignored;
    const Path real = canonical(file, ignored);
    return equivalent(real.parent_path(), stem.parent_path(), ignored) &&
           real.filename().string().starts_with(stem.filename().string() + ".");
  };
  while (std::ranges::any_of(read, is_taken)) stem += "-again";
  return stem;
}

}  // namespace deepassay::improve
