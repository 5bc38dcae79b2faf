#include "project/init/project_update.hpp"

#include <algorithm>
#include <sstream>

#include "core/registry.hpp"
#include "formats/yaml.hpp"

namespace deepassay {
namespace {

/// A section's lines, with the comments above it.
struct Block {
  std::string name;
  std::string text;
};

Json content_of(const std::string& text) {
  const Setting file = parse_yaml(text, "the project");
  return file.is_map() ? as_written(file) : Json::object();
}

std::vector<Block> split_at_keys(const std::string& text) {
  std::vector<Block> blocks;
  std::string comments;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (trim(line).empty() || line.starts_with('#') || line.starts_with("---")) {
      if (!line.starts_with("---")) comments += line + "\n";
      continue;
    }
    if (blocks.empty() || std::isalpha(static_cast<unsigned char>(line[0])) != 0)
      blocks.push_back({std::string(trim(line.substr(0, line.find(':'))))});
    blocks.back().text += comments + line + "\n";
    comments.clear();
  }
  if (!blocks.empty()) blocks.back().text += comments;
  return blocks;
}

bool stands_alone(const Block& block, const std::string& name, const Json& value) {
  try {
    return block.name == name && content_of(block.text) == Json{{name, value}};
  } catch (const InputError&) {
    return false;
  }
}

/// A section that has no lines of its own, as in JSON or with an alias, is written anew.
std::vector<Block> blocks_of(const std::string& text) {
  const std::vector<Block> written = split_at_keys(text);
  const Json content = content_of(text);
  std::vector<Block> blocks;
  for (const auto& [name, value] : content.items()) {
    const Block* own = find_named(written, name);
    blocks.push_back(own != nullptr && stands_alone(*own, name, value)
                         ? *own
                         : Block{name, to_yaml({{name, value}})});
  }
  return blocks;
}

}  // namespace

Json as_written(const Setting& setting) {
  if (setting.is_null()) return nullptr;
  if (setting.is_scalar()) return setting.scalar;
  Json all = setting.is_map() ? Json::object() : Json::array();
  for (const Setting& child : setting.children)
    (setting.is_map() ? all[child.name] : all.emplace_back()) = as_written(child);
  return all;
}

std::string update_project(const std::string& earlier, const std::string& fresh,
                           const Names& replaced) {
  const std::vector<Block> old_blocks = blocks_of(earlier);
  const std::vector<Block> new_blocks = blocks_of(fresh);
  const auto is_replaced = [&](const Block& block) {
    return std::ranges::count(replaced, block.name) > 0;
  };
  std::string text;
  for (const Block& block : new_blocks) {
    const Block* old = find_named(old_blocks, block.name);
    const bool stays =
        old != nullptr && (!is_replaced(block) || content_of(old->text) == content_of(block.text));
    text += stays ? old->text : block.text;
  }
  for (const Block& block : old_blocks) {
    if (!is_replaced(block) && find_named(new_blocks, block.name) == nullptr) text += block.text;
  }
  return text;
}

}  // namespace deepassay
