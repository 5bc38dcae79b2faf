#include "formats/yaml.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "formats/bytes.hpp"

namespace deepassay {
namespace {

// No real project file nears these limits. They stop alias blow-up and stack overflow.
constexpr std::size_t max_yaml_bytes = 1'000'000;
constexpr int max_yaml_depth = 32;
constexpr std::size_t max_yaml_values = 100'000;
constexpr std::size_t max_expanded_bytes = 50'000'000;

class Converter {
 public:
  explicit Converter(std::string file_name) : file_name_(std::move(file_name)) {}

  Setting convert(const YAML::Node& node, const std::string& path, int line, int depth) {
    Setting setting;
    setting.place =
        path.empty() ? file_name_ : fmt::format("{}:{}: {}", file_name_, line + 1, path);
    if (depth > max_yaml_depth) throw too_deep();
    bytes_ += setting.place.size() + node.Scalar().size();
    if (++values_ > max_yaml_values || bytes_ > max_expanded_bytes) {
      throw InputError("{}: is over the limit of {} values or {} once its aliases are expanded",
                       file_name_, max_yaml_values, format_bytes(max_expanded_bytes));
    }
    if (node.IsScalar()) {
      setting.kind = Setting::Kind::scalar;
      setting.scalar = node.Scalar();
    } else if (node.IsSequence()) {
      setting.kind = Setting::Kind::list;
      for (const YAML::Node& item : node) {
        const std::string item_path = fmt::format("{}[{}]", path, setting.children.size());
        setting.children.push_back(convert(item, item_path, item.Mark().line, depth + 1));
      }
    } else if (node.IsMap()) {
      setting.kind = Setting::Kind::map;
      add_entries(setting, node, path, depth);
    }
    return setting;
  }

  InputError too_deep() const {
    return InputError("{}: is nested deeper than the limit of {} levels", file_name_,
                      max_yaml_depth);
  }

 private:
  void add_entries(Setting& map, const YAML::Node& node, const std::string& path, int depth) {
    std::set<std::string> seen;
    for (const auto& pair : node) {
      const std::string key = pair.first.Scalar();
      const std::string entry_path =
          (path.empty() ? "" : path + ".") + printable(key.substr(0, 80));
      Setting& entry = map.children.emplace_back(
          convert(pair.second, entry_path, pair.first.Mark().line, depth + 1));
      entry.name = key;
      if (key.empty()) map.fail("a key must be a word");
      if (!seen.insert(key).second) entry.fail("this key appears twice; keep one");
    }
  }

  std::string file_name_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

/// yaml-cpp reports tabs obscurely, and takes a no-break space for part of a key.
void require_plain_spaces(std::string_view text) {
  std::size_t line = 1;
  for (std::size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1) {
    const std::string_view whole = text.substr(at, text.find('\n', at) - at);
    const std::string_view content = trim(whole);
    if (!content.empty() && !content.starts_with('#') &&
        whole.find_first_not_of(' ') != whole.find(content)) {
      throw InputError("line {} is indented with a tab or a no-break space; use plain spaces",
                       line);
    }
    if (content.substr(0, content.find('#')).find(":\u00A0") != std::string_view::npos) {
      throw InputError("line {} has a no-break space after a colon; use a plain space", line);
    }
    ++line;
  }
}

}  // namespace

Setting parse_yaml(std::string text, const std::string& file_name) {
  Converter converter(file_name);
  std::vector<YAML::Node> documents;
  try {
    text = decode_text(text);
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    if (!trim(text).starts_with('{')) require_plain_spaces(text);
    documents = YAML::LoadAll(text);
  } catch (const InputError& error) {
    throw InputError("{}: {}", file_name, error.what());
  } catch (const YAML::DeepRecursion&) {
    throw converter.too_deep();
  } catch (const YAML::Exception& error) {
    throw InputError("{}:{}: not valid YAML: {}; check the indentation, brackets and quotes there",
                     file_name, error.mark.line + 1, printable(error.msg));
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() > 1) {
    throw InputError("{}:{}: a second YAML document starts here; remove the '---' above it",
                     file_name, documents[1].Mark().line + 1);
  }
  return converter.convert(documents.empty() ? YAML::Node() : documents[0], "", 0, 0);
}

Setting read_yaml(const Path& path) {
  return parse_yaml(read_file(path, max_yaml_bytes), path.string());
}

std::string yaml_string(const std::string& text) {
  YAML::Emitter emitter;
  emitter << YAML::Flow << YAML::BeginSeq << text << YAML::EndSeq;
  const std::string list = emitter.c_str();
  return list.substr(1, list.size() - 2);
}

namespace {

std::string on_one_line(const Json& value) {
  if (value.is_string()) return yaml_string(value.get<std::string>());
  if (value.is_number_float()) return format_number(value.get<double>());
  if (!value.is_structured()) return to_text(value);
  std::string text;
  for (const auto& [key, item] : value.items())
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ",
                        value.is_object() ? yaml_string(key) + ": " : "", on_one_line(item));
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

std::string as_block(const Json& value, std::size_t indent) {
  std::string text;
  for (const auto& [key, item] : value.items()) {
    const std::string start =
        std::string(indent, ' ') + (value.is_object() ? yaml_string(key) + ":" : "-");
    const std::string line = fmt::format("{} {}", start, on_one_line(item));
    const bool has_parts =
        item.is_object() || (item.is_array() && !item.empty() && item[0].is_object());
    text += has_parts && value.is_object() && (indent == 0 || line.size() > 100)
                ? fmt::format("{}\n{}", start, as_block(item, indent + 2))
                : line + "\n";
  }
  return text;
}

}  // namespace

std::string to_yaml(const Json& object) { return as_block(object, 0); }

}  // namespace deepassay
