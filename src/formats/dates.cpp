#include "formats/dates.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "core/text.hpp"

namespace deepassay {
namespace {

/// Takes the digits at the start of `text`, if there are from `least` to `most`.
std::optional<int> take_digits(std::string_view& text, std::size_t least, std::size_t most) {
  const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
  if (count < least || count > most) return std::nullopt;
  int value = 0;
  std::from_chars(text.begin(), text.begin() + count, value);
  text.remove_prefix(count);
  return value;
}

bool take_one_of(std::string_view& text, std::string_view marks) {
  if (text.empty() || marks.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes a month's English name, or at least its first three letters.
std::optional<int> take_month_name(std::string_view& text) {
  static constexpr std::array<std::string_view, 12> names{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const std::string word = to_lower(text.substr(0, text.find_first_of(" -/.,")));
  const auto* const found =
      std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(word); });
  if (word.size() < 3 || found == names.end()) return std::nullopt;
  text.remove_prefix(word.size());
  return static_cast<int>(found - names.begin()) + 1;
}

/// `text` is what follows a date.
std::optional<int> seconds_of_day(std::string_view text) {
  if (text.empty()) return 0;
  if (!take_one_of(text, " T")) return std::nullopt;
  std::optional<int> hour = take_digits(text, 1, 2);
  const std::optional<int> minute = take_one_of(text, ":") ? take_digits(text, 2, 2) : std::nullopt;
  const std::optional<int> second = take_one_of(text, ":") ? take_digits(text, 2, 2) : 0;
  if (!hour || !minute || !second || *hour > 24 || *minute > 59 || *second > 60)
    return std::nullopt;
  const bool is_afternoon = text.ends_with("PM") || text.ends_with("pm");
  if (is_afternoon || text.ends_with("AM") || text.ends_with("am"))
    hour = (*hour % 12) + (is_afternoon ? 12 : 0);
  return (3600 * *hour) + (60 * *minute) + *second;
}

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  const std::size_t year_place = order == DateOrder::year_first ? 0 : 2;
  const std::size_t month_place = order == DateOrder::month_first ? 0 : 1;
  std::array<int, 3> parts{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0 && !take_one_of(text, order == DateOrder::month_first ? "-/ ," : "-/. "))
      return std::nullopt;
    if (i > 0) take_one_of(text, " ");
    std::optional<int> part = i == year_place ? take_digits(text, 4, 4) : take_digits(text, 1, 2);
    if (!part && i == month_place) part = take_month_name(text);
    if (!part) return std::nullopt;
    parts.at(i) = *part;
  }
  if (order == DateOrder::month_first) std::swap(parts[0], parts[1]);
  if (order != DateOrder::year_first) std::swap(parts[0], parts[2]);
  const std::chrono::year_month_day date = std::chrono::year(parts[0]) / parts[1] / parts[2];
  const std::optional<int> time = seconds_of_day(text);
  if (!date.ok() || !time) return std::nullopt;
  return (86400 * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count())) +
         *time;
}

}  // namespace

std::optional<DateColumn> parse_dates(std::span<const std::string_view> cells) {
  std::optional<DateColumn> found;
  for (const DateOrder order :
       {DateOrder::year_first, DateOrder::day_first, DateOrder::month_first}) {
    DateColumn column{order};
    for (const std::string_view cell : cells) {
      const std::optional<double> seconds = parse_date(cell, order);
      if (!seconds) break;
      column.seconds.push_back(*seconds);
    }
    if (column.seconds.size() < cells.size()) continue;
    if (found) return std::nullopt;
    found = std::move(column);
  }
  return found;
}

bool is_date(std::string_view cell) {
  return parse_date(cell, DateOrder::year_first) || parse_date(cell, DateOrder::day_first) ||
         parse_date(cell, DateOrder::month_first);
}

std::string date_words(double seconds) {
  const std::chrono::sys_seconds time{std::chrono::seconds(std::llround(seconds))};
  if (std::fmod(seconds, 86400) == 0) return fmt::format("{:%F}", time);
  return fmt::format("{:%F %T}", time);
}

}  // namespace deepassay
