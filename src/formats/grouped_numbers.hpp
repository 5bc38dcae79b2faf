#pragma once

#include <optional>
#include <string_view>

namespace deepassay {

/// Parses a number whose thousands are grouped, such as 1,234.5, 1.234,5, 1 234, 1'234 or India's
/// 1,23,456. Returns nothing for any other text, also for a number without groups.
std::optional<double> parse_grouped_number(std::string_view text, char decimal_mark);

}  // namespace deepassay
