#include "project/options.hpp"

#include <algorithm>
#include <limits>

#include "project/overrides.hpp"

namespace deepassay {

std::string Option::usage() const {
  return flag.starts_with('-') ? std::string(trim(flag + " " + value)) : value;
}

Option&& Option::takes(Count how_many) && {
  count = how_many;
  return std::move(*this);
}

Option&& Option::one_of(Names words) && {
  choices = std::move(words);
  return std::move(*this);
}

Option&& Option::between(std::int64_t least, std::int64_t most) && {
  range = {least, most};
  return std::move(*this);
}

Option&& Option::excludes(Names flags) && {
  excluded = std::move(flags);
  return std::move(*this);
}

Option&& Option::needs(Names flags) && {
  needed = std::move(flags);
  return std::move(*this);
}

Option&& Option::required() && {
  is_required = true;
  return std::move(*this);
}

Option&& Option::path() && {
  is_path = true;
  return std::move(*this);
}

Option flag_option(std::string flag, std::string value, std::string help) {
  return {.flag = std::move(flag), .value = std::move(value), .help = std::move(help)};
}

Option key_option(std::string key, std::string help) {
  return {.key = std::move(key), .help = std::move(help)};
}

Option shared_option(std::string key, std::string value, std::string help) {
  std::string flag = "--" + key;
  std::ranges::replace(flag, '_', '-');
  return {std::move(flag), std::move(key), std::move(value), std::move(help)};
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void check_keys(const Setting& section, const Options& options) {
  Names keys;
  for (const Option& option : options) {
    if (!option.key.empty()) keys.push_back(option.key);
  }
  section.allow_only(keys);
}

Names Arguments::values(const std::string& flag) const {
  const auto found = given.find(flag);
  return found == given.end() ? Names() : found->second;
}

std::optional<std::string> Arguments::value(const std::string& flag) const {
  const Names all = values(flag);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

bool Arguments::has(const std::string& flag) const {
  return value(flag).value_or("false") != "false";
}

std::optional<Path> Arguments::path(const std::string& flag) const { return value(flag); }

std::vector<Path> Arguments::paths(const std::string& flag) const {
  const Names all = values(flag);
  return {all.begin(), all.end()};
}

std::optional<std::int64_t> Arguments::integer(const std::string& flag) const {
  if (!value(flag)) return std::nullopt;
  // Setting reads numbers as doubles, which represent integers exactly only up to 2^53.
  constexpr std::int64_t most = std::int64_t{1} << std::numeric_limits<double>::digits;
  return setting(flag).integer(-most, most);
}

std::optional<std::size_t> Arguments::count(const std::string& flag) const {
  if (!value(flag)) return std::nullopt;
  return static_cast<std::size_t>(setting(flag).integer(0));
}

Setting Arguments::setting(const std::string& flag) const {
  Setting list{.kind = Setting::Kind::list, .name = flag, .place = flag};
  for (const std::string& text : values(flag))
    list.children.push_back({Setting::Kind::scalar, flag, text, {}, flag});
  return list.children.size() == 1 ? list.children[0] : list;
}

Setting Arguments::override_keys(Setting section, const Options& options) const {
  section.entries();
  for (const Option& option : options) {
    if (option.key.empty() || !value(option.flag)) continue;
    Setting& entry = entry_of(section, option.key);
    entry = setting(option.flag);
    entry.name = option.key;
    if (!option.is_path) continue;
    for (Setting& item : entry.is_list() ? std::span(entry.children) : std::span(&entry, 1))
      item.scalar = absolute(Path(".") / item.scalar).lexically_normal().string();
  }
  return section;
}

}  // namespace deepassay
