#include "app/study/variables.hpp"

#include <algorithm>

namespace deepassay::study {
namespace {

// Variables can name each other, so a short file could expand without end.
constexpr int max_depth = 64;
constexpr std::size_t max_size = 10'000'000;

bool is_name_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

struct VariableMention {
  std::string name;
  std::size_t length = 0;
};

/// `text` starts with a dollar sign. The name is empty if no variable follows.
VariableMention mention_at(std::string_view text) {
  const std::size_t start = text.starts_with("${") ? 2 : 1;
  std::size_t end = start;
  while (end < text.size() && is_name_letter(text[end])) ++end;
  if (start == 2 && !text.substr(end).starts_with('}')) return {};
  return {std::string(text.substr(start, end - start)), end + start - 1};
}

std::string sole_variable(const Setting& value) {
  if (!value.is_scalar() || !value.scalar.starts_with('$')) return "";
  const VariableMention mention = mention_at(value.scalar);
  return mention.length == value.scalar.size() ? mention.name : "";
}

void require_limits(const Setting& place, int depth, std::size_t size) {
  if (depth > max_depth)
    place.fail("a variable names itself, or is nested beyond the limit of {} levels", max_depth);
  if (size > max_size)
    place.fail("its variables expand to more than the limit of {}", format_bytes(max_size));
}

}  // namespace

void require_free_name(const std::string& name, const Setting& place) {
  const Names ours{"data", "here", "runs", "run", "size", "part", "repeat", "measure", "value"};
  if (name.empty() || !std::ranges::all_of(name, is_name_letter))
    place.fail("write the name {} with letters, digits and underscores", quote(name));
  if (std::ranges::count(ours, name) > 0)
    place.fail("the name {} has a meaning of its own in a study; choose another", quote(name));
}

void Variables::set(const std::string& name, const Setting& value) {
  values_[name] = std::make_shared<const Setting>(value);
}

void Variables::set_text(const std::string& name, const std::string& text) {
  Setting value{.kind = Setting::Kind::scalar, .place = "$" + name};
  for (const char letter : text) value.scalar.append(letter == '$' ? 2 : 1, letter);
  set(name, value);
}

void Variables::set_all(const Setting& map) {
  for (const Setting& entry : map.entries()) {
    require_free_name(entry.name, entry);
    set(entry.name, entry);
  }
}

const Setting& Variables::value_of(const std::string& name, const Setting& place) const {
  if (const auto found = values_.find(name); found != values_.end()) return *found->second;
  Names known;
  known.reserve(values_.size());
  for (const auto& [other, value] : values_) known.push_back(other);
  place.fail("{}", unknown_name("variable", name, known));
}

const Setting& Variables::resolve(const Setting& value) const {
  const Setting* current = &value;
  for (int depth = 0; !sole_variable(*current).empty(); ++depth) {
    require_limits(value, depth, 0);
    current = &value_of(sole_variable(*current), *current);
  }
  return *current;
}

std::string Variables::expand_text(const Setting& value, int depth, std::size_t& size) const {
  std::string text;
  for (std::string_view left = value.scalar; !left.empty();) {
    if (!left.starts_with('$') || left.starts_with("$$")) {
      text += left[0];
      left.remove_prefix(left.starts_with('$') ? 2 : 1);
      continue;
    }
    const auto [name, length] = mention_at(left);
    if (name.empty()) value.fail("a variable is $name or ${{name}}; write $$ for a dollar sign");
    const Setting part = expand(value_of(name, value), depth + 1, size);
    if (!part.is_scalar()) value.fail("${} is not one value, so it cannot be part of a text", name);
    text += part.scalar;
    left.remove_prefix(length);
  }
  return text;
}

Setting Variables::expand(const Setting& value, int depth, std::size_t& size) const {
  const Setting& source = resolve(value);
  size += sizeof(Setting) + source.scalar.size() + source.place.size();
  require_limits(value, depth, size);
  Setting expanded{source.kind, value.name, expand_text(source, depth, size), {}, source.place};
  for (const Setting& child : source.children) {
    Setting part = expand(child, depth + 1, size);
    if (source.is_list() && !sole_variable(child).empty() && (part.is_list() || part.is_null())) {
      std::ranges::move(part.children, std::back_inserter(expanded.children));
    } else {
      expanded.children.push_back(std::move(part));
    }
  }
  return expanded;
}

Setting Variables::expand(const Setting& value) const {
  std::size_t size = 0;
  return expand(value, 0, size);
}

}  // namespace deepassay::study
