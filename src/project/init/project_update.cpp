#include "project/init/project_update.hpp"

#include <algorithm>
#include <sstream>

#include "core/hash.hpp"
#include "core/input_files.hpp"
#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/yaml.hpp"
#include "project/init/draft.hpp"

namespace deepassay {
namespace {

/// A section's lines, with the comments above it.
struct SectionText {
  std::string name;
  std::string text;
};

Json content_of(const std::string& text) {
  const Setting file = parse_yaml(text, "the project");
  return file.is_map() ? as_written(file) : Json::object();
}

std::vector<SectionText> split_at_keys(const std::string& text) {
  std::vector<SectionText> blocks;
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

bool stands_alone(const SectionText& block, const std::string& name, const Json& value) {
  try {
    return block.name == name && content_of(block.text) == Json{{name, value}};
  } catch (const InputError&) {
    return false;
  }
}

/// A section that has no lines of its own, as in JSON or with an alias, is written anew.
std::vector<SectionText> blocks_of(const std::string& text) {
  const std::vector<SectionText> written = split_at_keys(text);
  const Json content = content_of(text);
  std::vector<SectionText> blocks;
  for (const auto& [name, value] : content.items()) {
    const SectionText* own = find_named(written, name);
    blocks.push_back(own != nullptr && stands_alone(*own, name, value)
                         ? *own
                         : SectionText{name, to_yaml({{name, value}})});
  }
  return blocks;
}

/// These sections say what is trained and on which data, so they do not fit another subject.
Names subject_sections() {
  return {"program", "model", "data", "preprocess", "preprocess_targets", "task", "training"};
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
  const std::vector<SectionText> old_blocks = blocks_of(earlier);
  const std::vector<SectionText> new_blocks = blocks_of(fresh);
  const auto is_replaced = [&](const SectionText& block) {
    return std::ranges::count(replaced, block.name) > 0;
  };
  std::string text;
  for (const SectionText& block : new_blocks) {
    const SectionText* old = find_named(old_blocks, block.name);
    const bool stays =
        old != nullptr && (!is_replaced(block) || content_of(old->text) == content_of(block.text));
    text += stays ? old->text : block.text;
  }
  for (const SectionText& block : old_blocks) {
    if (!is_replaced(block) && find_named(new_blocks, block.name) == nullptr) text += block.text;
  }
  return text;
}

EarlierProjectFile::EarlierProjectFile(Path path) : path_(std::move(path)) {
  if (!exists(path_)) return;
  bytes_ = read_file(path_, max_data_bytes);
  content_ = parse_yaml(bytes_, path_.string());
  if (!content_.is_map() && path_.extension() != ".yaml" && path_.extension() != ".yml")
    throw InputError("{}: is not a project file, and would be lost; choose another --project",
                     path_.string());
}

std::string EarlierProjectFile::with_subject(const std::string& fresh) const {
  const Json before = content_.is_map() ? as_written(content_) : Json::object();
  const Json after = content_of(fresh);
  const auto is_same = [&](const char* place) {
    const Json::json_pointer pointer(place);
    return before.value(pointer, Json()) == after.value(pointer, Json());
  };
  // The user's metric still fits the same task, the epochs the same model, and further sets the
  // same data.
  Names outdated = subject_sections();
  if (!is_same("/task")) outdated.emplace_back("metric");
  if (is_same("/model") && is_same("/task") && is_same("/training/start"))
    std::erase(outdated, "training");
  if (is_same("/data/train") && is_same("/data/test")) std::erase(outdated, "data");
  return updated(fresh, outdated);
}

std::string EarlierProjectFile::with_script(const std::string& fresh) const {
  Names outdated = subject_sections();
  outdated.emplace_back("augment");
  return updated(fresh, outdated);
}

std::string EarlierProjectFile::updated(const std::string& fresh, Names replaced) const {
  // An order of classes that was guessed for one model would mislead another.
  if (bytes_.find(starter::guessed_classes) != std::string::npos) replaced.emplace_back("classes");
  return content_.is_map() ? update_project(decode_text(bytes_), fresh, replaced) : fresh;
}

std::string EarlierProjectFile::replace(const std::string& text) const {
  if (text == bytes_) return "";
  Path copy = path_.string() + ".old";
  for (int number = 2; exists(symlink_status(copy)); ++number)
    copy = fmt::format("{}.old{}", path_.string(), number);
  if (!bytes_.empty()) copy_file(path_, copy);
  write_atomically(path_, text);
  if (bytes_.empty()) return "";
  return fmt::format("{}The earlier file is saved as {}.",
                     content_.is_map() ? "Its other sections are kept. " : "", copy.string());
}

Path write_draft(const Path& project, const std::string& text) {
  const auto marked = [](const std::string& content) {
    return fmt::format("# A draft by 'deepassay init' ({}).\n{}", digest_of(content).substr(0, 8),
                       content);
  };
  const auto is_free = [&](const Path& path) {
    if (!exists(path)) return true;
    const std::string content = read_file(path, max_data_bytes);
    release_input(path);
    return content == marked(content.substr(content.find('\n') + 1));
  };
  Path draft = Path(project).replace_extension(".draft.yaml");
  for (int number = 2; !is_free(draft); ++number)
    draft = Path(project).replace_extension(fmt::format(".draft-{}.yaml", number));
  write_atomically(draft, marked(text));
  return draft;
}

}  // namespace deepassay
