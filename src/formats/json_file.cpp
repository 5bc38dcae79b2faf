#include "formats/json_file.hpp"

#include <fmt/ranges.h>

#include <array>
#include <unordered_set>
#include <vector>

#include "formats/bytes.hpp"

namespace deepassay {
namespace {

/// These limits keep a damaged file from exhausting the memory or the stack.
constexpr std::size_t max_bytes = 100'000'000;
constexpr std::size_t max_depth = 100;

/// Returns the length of the string that `text` starts with, quotes included.
std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Returns the next token, or character, and what stands for it in strict JSON.
std::pair<std::string_view, std::string_view> next_token(std::string_view text) {
  using Pair = std::pair<std::string_view, std::string_view>;
  for (const Pair& word :
       {Pair{"NaN", R"("nan")"}, Pair{"Infinity", R"("inf")"}, Pair{"-Infinity", R"("-inf")"}}) {
    if (text.starts_with(word.first)) return word;
  }
  const std::string_view token = text.substr(0, text[0] == '"' ? string_length(text) : 1);
  return {token, token};
}

/// Checks the limits before the parser and the recursive functions on its result meet the text.
std::string strict_json(std::string_view raw, std::size_t max_keys) {
  if (raw.size() > max_bytes)
    throw InputError("its JSON is over the limit of {}", format_bytes(max_bytes));
  const std::string decoded = decode_text(raw);
  require_small_json(decoded, max_bytes);
  std::string strict;
  std::vector<std::size_t> keys{0};
  for (std::string_view text = decoded; !text.empty();) {
    const auto [token, replacement] = next_token(text);
    if (token == "[" || token == "{") keys.push_back(0);
    if ((token == "]" || token == "}") && keys.size() > 1) keys.pop_back();
    if (token == ":" && ++keys.back() > max_keys)
      throw InputError("its JSON has an object with more than the limit of {} keys", max_keys);
    strict += replacement;
    text.remove_prefix(token.size());
  }
  return strict;
}

}  // namespace

void require_small_json(std::string_view text, std::size_t max_names) {
  std::size_t depth = 0;
  std::unordered_set<std::string_view> names;
  std::string_view last_string;
  while (!text.empty()) {
    if ((text[0] == '[' || text[0] == '{') && ++depth > max_depth)
      throw InputError("its JSON is nested deeper than the limit of {} levels", max_depth);
    if ((text[0] == ']' || text[0] == '}') && depth > 0) --depth;
    if (text[0] == ':' && names.insert(last_string).second && names.size() > max_names)
      throw InputError("its JSON has more than the limit of {} different keys", max_names);
    if (text[0] == '"') last_string = text.substr(0, string_length(text));
    text.remove_prefix(text[0] == '"' ? last_string.size() : 1);
  }
}

Json parse_json(std::string_view text) {
  // An ordered object finds keys by linear search, so parsing is quadratic in their number.
  return expecting("valid JSON", [&] { return Json::parse(strict_json(text, 20'000)); });
}

nlohmann::json parse_unordered_json(std::string_view text) {
  return expecting("valid JSON",
                   [&] { return nlohmann::json::parse(strict_json(text, max_bytes)); });
}

std::string to_lines(const Json& object) {
  const auto field = [](const std::string& key, const std::string& text) {
    return to_text(Json(key)) + ": " + text;
  };
  const auto in_one_line = [&](const Json& value) {
    if (!value.is_object()) return to_text(value);
    Names fields;
    for (const auto& [key, part] : value.items()) fields.push_back(field(key, to_text(part)));
    return fmt::format("{{{}}}", fmt::join(fields, ", "));
  };
  Names lines;
  for (const auto& [key, value] : object.items()) {
    Names parts;
    for (const auto& [name, part] : value.items())
      parts.push_back(value.is_object() ? field(name, to_text(part)) : in_one_line(part));
    const std::string_view brackets = value.is_object() ? "{}" : "[]";
    lines.push_back(field(key, value.is_structured() && !value.empty()
                                   ? fmt::format("{}\n    {}\n  {}", brackets[0],
                                                 fmt::join(parts, ",\n    "), brackets[1])
                                   : to_text(value)));
  }
  return fmt::format("{{\n  {}\n}}\n", fmt::join(lines, ",\n  "));
}

Setting to_setting(const Json& value, const std::string& place) {
  Setting setting{.place = place};
  if (value.is_null()) return setting;
  if (!value.is_structured()) {
    setting.kind = Setting::Kind::scalar;
    setting.scalar = value.is_string() ? value.get<std::string>() : to_text(value);
    return setting;
  }
  setting.kind = value.is_array() ? Setting::Kind::list : Setting::Kind::map;
  for (const auto& [key, child] : value.items()) {
    setting.children.push_back(to_setting(child, place));
    if (value.is_object()) setting.children.back().name = key;
  }
  return setting;
}

}  // namespace deepassay
