#include "report/secrets.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "formats/yaml.hpp"

namespace deepassay::report {
namespace {

constexpr std::string_view hidden = "(hidden)";

// Shorter values, such as 1 or "train", also occur by chance, so they are not hidden. The first
// limit applies to a value that is a whole text, and the second to one within a text.
constexpr std::size_t shortest_whole = 4;
constexpr std::size_t shortest_part = 8;

/// One value may contain another, so the longer one must be hidden first.
Names longest_first(Names values) {
  std::ranges::sort(values, std::greater<>(), &std::string::size);
  return values;
}

std::string without(const Names& values, std::string text) {
  for (const std::string& value : values) {
    if (value.size() >= shortest_whole && text == value) return std::string(hidden);
    if (value.size() < shortest_part) continue;
    for (std::size_t at = text.find(value); at != std::string::npos;
         at = text.find(value, at + hidden.size()))
      text.replace(at, value.size(), hidden);
  }
  return text;
}

/// Every setting is searched, because a YAML anchor can repeat a secret outside `environment`.
Json shown(const Setting& setting, const Setting* environment, const Names& values) {
  if (setting.is_null()) return nullptr;
  if (setting.is_scalar()) return without(values, setting.scalar);
  Json all = setting.is_map() ? Json::object() : Json::array();
  for (const Setting& child : setting.children) {
    (setting.is_map() ? all[child.name] : all.emplace_back()) =
        &setting == environment ? Json(hidden) : shown(child, environment, values);
  }
  return all;
}

void hide_in(Json& json, const Names& values, bool is_sentence) {
  // Only these free-text fields are masked. The others hold keywords that readers of results need.
  constexpr std::array<std::string_view, 6> sentences{"warnings", "reason",  "cause",
                                                      "expected", "command", "details"};
  if (json.is_string() && is_sentence) json = without(values, json.get<std::string>());
  if (!json.is_structured()) return;
  for (const auto& [key, value] : json.items())
    hide_in(value, values, json.is_array() ? is_sentence : std::ranges::count(sentences, key) > 0);
}

}  // namespace

std::string shown_project_text(const std::string& text) {
  const Setting file = parse_yaml(text, "the project file");
  const Setting* program = file.find("program");
  if (program == nullptr) return text;
  const Setting* environment = program->find("environment");
  Names values;
  if (environment != nullptr)
    std::ranges::transform(environment->children, std::back_inserter(values), &Setting::scalar);
  return to_yaml(shown(file, environment, longest_first(values)));
}

void hide_environment(const std::map<std::string, std::string>& environment, Json& result) {
  Names values;
  for (const auto& [name, value] : environment) values.push_back(value);
  if (!values.empty()) hide_in(result, longest_first(values), false);
}

}  // namespace deepassay::report
