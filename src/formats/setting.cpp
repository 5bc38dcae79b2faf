#include "formats/setting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/registry.hpp"
#include "formats/bytes.hpp"
#include "formats/raw_array.hpp"

namespace deepassay {
namespace {

std::string describe(const Setting& setting) {
  if (setting.is_scalar()) return quote(setting.scalar);
  if (setting.is_null()) return "nothing";
  return setting.is_list() ? "a list" : "keys and values";
}

}  // namespace

std::span<const Setting> Setting::entries() const {
  if (!is_map() && !is_null()) fail("expected 'key: value' entries, found {}", describe(*this));
  return children;
}

const Setting* Setting::find(std::string_view key) const {
  const std::span<const Setting> all = entries();
  const Setting* found = find_named(all, key);
  return found == nullptr || found->is_null() ? nullptr : found;
}

const Setting& Setting::at(std::string_view key) const {
  const Setting* found = find(key);
  if (found == nullptr) fail("{} is missing", quote(key));
  return *found;
}

void Setting::allow_only(const Names& keys) const {
  for (const Setting& entry : entries()) {
    if (std::ranges::find(keys, entry.name) != keys.end()) continue;
    entry.fail("{}", unknown_name("key", entry.name, keys));
  }
}

std::span<const Setting> Setting::items() const {
  return is_list() ? std::span(children) : std::span(this, 1);
}

const std::string& Setting::text() const {
  if (!is_scalar()) fail("expected one value, found {}", describe(*this));
  return scalar;
}

std::string Setting::word(const Names& words) const {
  std::string lower = to_lower(text());
  if (std::ranges::find(words, lower) == words.end())
    fail("{}", unknown_name("value", scalar, words));
  return lower;
}

Names Setting::texts() const {
  Names all;
  for (const Setting& item : items()) all.push_back(item.text());
  return all;
}

bool Setting::flag() const {
  if (is("true") || is("yes") || is("on")) return true;
  if (is("false") || is("no") || is("off")) return false;
  fail("expected true or false, found {}", describe(*this));
}

double Setting::number() const {
  const std::optional<double> value = parse_number(scalar);
  if (value && std::abs(*value) <= std::numeric_limits<float>::max()) return *value;
  fail("expected a finite number{}, found {}",
       scalar.find(',') != std::string::npos ? " written without commas" : "", describe(*this));
}

double Setting::positive() const {
  if (number() <= 0) fail("must be above 0, not {}", scalar);
  return number();
}

double Setting::non_negative() const {
  if (number() < 0) fail("must be 0 or more, not {}", scalar);
  return number();
}

double Setting::fraction() const {
  if (number() < 0 || number() >= 1) fail("must be from 0 to below 1, not {}", scalar);
  return number();
}

std::int64_t Setting::integer(std::int64_t least, std::int64_t most) const {
  const double value = number();
  if (value != std::floor(value)) fail("must be a whole number, not {}", scalar);
  if (value < static_cast<double>(least)) fail("must be at least {}, not {}", least, scalar);
  if (value > static_cast<double>(most)) fail("must be at most {}, not {}", most, scalar);
  return static_cast<std::int64_t>(value);
}

Shape Setting::shape() const {
  Shape lengths;
  double size = 1;
  for (const Setting& item : items()) {
    if (item.is_null() || item.is("none"))
      item.fail("a shape is that of one sample; leave out the batch axis");
    lengths.push_back(item.integer(1));
    size *= item.number();
  }
  if (lengths.empty() || lengths.size() > max_axes) fail("a shape has 1 to {} numbers", max_axes);
  if (size > max_data_bytes) fail("{} is larger than any data can be", to_text(lengths));
  return lengths;
}

}  // namespace deepassay
