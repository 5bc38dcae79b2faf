#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace deepassay {

enum class DateOrder : std::uint8_t { year_first, day_first, month_first };

struct DateColumn {
  DateOrder order = DateOrder::year_first;
  /// Each date is in seconds since 1970. A time zone is ignored, since the hours that a file shows
  /// are those that its user knows.
  std::vector<double> seconds;
};

/// Reads dates such as 2024-03-09, 9.3.2024, 9 Mar 2024 or 03/09/2024, each perhaps with a time
/// such as 14:30 or 2:30:15 PM. Returns nothing unless all cells are dates of one order, and no
/// other order fits them. With dots, the day comes before the month.
std::optional<DateColumn> parse_dates(std::span<const std::string_view> cells);

/// Whether the cell is such a date, in any order.
bool is_date(std::string_view cell);

/// Writes seconds since 1970 as a date, with the time of day unless that is midnight.
std::string date_words(double seconds);

}  // namespace deepassay
