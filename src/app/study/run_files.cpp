#include "app/study/run_files.hpp"

#include <sstream>

#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/yaml.hpp"

namespace deepassay::study {
namespace {

// Copied files are held in memory for every run, so the limit admits source files but not data.
constexpr std::size_t max_copied_bytes = 10'000'000;

Setting& child_of(Setting& holder, const std::string& key, const Setting& change) {
  if (holder.is_scalar())
    change.fail("{} is one value, which has no {}; set all of it", quote(holder.name), quote(key));
  if (holder.is_list()) {
    const Setting index{Setting::Kind::scalar, key, key, {}, change.place};
    return holder.children[index.integer(0, std::ssize(holder.children) - 1)];
  }
  holder.kind = Setting::Kind::map;
  if (Setting* found = find_named(holder.children, key)) return *found;
  return holder.children.emplace_back(Setting{.name = key});
}

void apply_change(Setting& project, const Setting& change) {
  // No project file is nested this deeply, so a longer key is a mistake.
  constexpr int max_depth = 32;
  Setting* holder = &project;
  Setting* target = &project;
  std::istringstream keys(change.name);
  int depth = 0;
  for (std::string key; std::getline(keys, key, '.');) {
    if (key.empty() || ++depth > max_depth)
      change.fail("write up to {} keys with dots between them, as in training.epochs", max_depth);
    holder = target;
    target = &child_of(*holder, key, change);
  }
  if (change.is_null()) {
    holder->children.erase(holder->children.begin() + (target - holder->children.data()));
    return;
  }
  const std::string name = target->name;
  *target = change;
  target->name = name;
}

void replace_once(std::string& text, const Setting& replacement, const Setting& source) {
  const std::string& old = replacement.name;
  const std::size_t at = text.find(old);
  if (at == std::string::npos) source.fail("that file does not have the text {}", quote(old));
  if (at != text.rfind(old))
    source.fail("that file has the text {} more than once; give more of it", quote(old));
  text.replace(at, old.size(), replacement.is_null() ? "" : replacement.text());
}

void list_paths(const Setting& setting, const Path& folder, bool is_listed,
                std::vector<InputPath>& paths) {
  if (!setting.scalar.empty()) {
    const std::size_t colon = setting.scalar.rfind(':');
    paths.push_back({folder / setting.scalar, is_listed});
    if (colon != std::string::npos && colon > 0)
      paths.push_back({folder / setting.scalar.substr(0, colon), is_listed});
  }
  const bool is_program = setting.name == "program" && setting.is_map();
  const Setting* own = is_program ? setting.find("folder") : nullptr;
  for (const Setting& child : setting.children) {
    // These keys name folders that a program writes to, not inputs that it reads.
    if (&child == own || (is_program && child.name == "writable")) continue;
    list_paths(child, own != nullptr && child.name != "script" ? folder / own->scalar : folder,
               is_listed || child.name == "inputs" || child.name == "raw_files", paths);
  }
}

}  // namespace

Setting with_changes(Setting project, const Setting& changes) {
  project.entries();
  for (const Setting& some : changes.items()) {
    for (const Setting& change : some.entries()) apply_change(project, change);
  }
  return project;
}

std::string copied_text(const Setting& entry, const Path& folder) {
  entry.allow_only({"from", "replace"});
  const Setting& source = entry.at("from");
  const Path path = folder / source.text();
  std::string text =
      source.placing_errors([&] { return decode_text(read_file(path, max_copied_bytes)); });
  std::erase(text, '\r');
  if (const Setting* replacements = entry.find("replace")) {
    for (const Setting& some : replacements->items()) {
      for (const Setting& replacement : some.entries()) replace_once(text, replacement, source);
    }
  }
  return text;
}

std::vector<InputPath> possible_inputs(const Setting& project, const Path& folder) {
  std::vector<InputPath> paths;
  list_paths(project, folder, false, paths);
  return paths;
}

}  // namespace deepassay::study
