#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

namespace deepassay {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  constexpr std::string_view no_break_space = "\xC2\xA0";
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : 2);
  }
  return text;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string join_words(const Names& words, std::string_view last_separator) {
  std::string joined;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) joined += i + 1 == words.size() ? last_separator : ", ";
    joined += words[i];
  }
  return joined;
}

std::string count_of(std::size_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, '?');
  return shown;
}

std::string quote(std::string_view text) {
  // Sixty bytes identify a value and leave room on the line for the rest of the message.
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  const auto inside_character = [&] {
    return (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80;
  };
  while (length > 0 && length < text.size() && inside_character()) --length;
  return fmt::format("'{}{}'", printable(text.substr(0, length)),
                     length < text.size() ? "..." : "");
}

std::string format_number(double number) { return fmt::format("{}", number); }

std::string format_bytes(double bytes) {
  for (const std::string_view unit : {"B", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.1f} TB", bytes);
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string unknown_name(std::string_view what, std::string_view name, const Names& known) {
  const std::string problem = fmt::format("unknown {} {}", what, quote(name));
  // Edit distance takes quadratic time, so an overlong name is cut short.
  const std::string typed = to_lower(name.substr(0, 100));
  const auto distance = [&](const std::string& other) {
    return edit_distance(typed, to_lower(other));
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end()) return problem + "; there are none here";
  // Up to a third of the letters may be typos; a more distant name would be a misleading guess.
  if (distance(*nearest) <= std::max<std::size_t>(1, (typed.size() + 1) / 3)) {
    return fmt::format("{}; did you mean {}?", problem, quote(*nearest));
  }
  // A longer list would bury the error.
  constexpr std::size_t most_listed = 30;
  Names listed = known;
  if (listed.size() > most_listed) {
    listed.resize(most_listed);
    listed.push_back(fmt::format("{} more", known.size() - most_listed));
  }
  return fmt::format("{}; choose from {}", problem, printable(join_words(listed, " or ")));
}

}  // namespace deepassay
