#include "formats/grouped_numbers.hpp"

#include <algorithm>
#include <array>

#include "formats/bytes.hpp"

namespace deepassay {

std::optional<double> parse_grouped_number(std::string_view text, char decimal_mark) {
  constexpr std::string_view digits = "0123456789";
  std::string plain;
  const auto take = [&](std::size_t count) {
    plain += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  const auto take_digits = [&] {
    return take(std::min(text.find_first_not_of(digits), text.size()));
  };
  for (const std::string_view sign : {"-", "+", "\u2212"}) {
    if (plain.empty() && text.starts_with(sign)) take(sign.size());
  }
  if (text.starts_with('0')) return std::nullopt;
  std::size_t length = take_digits();
  const std::array<std::string_view, 6> marks{
      decimal_mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019"};
  const auto* const mark =
      std::ranges::find_if(marks, [&](std::string_view one) { return text.starts_with(one); });
  if (length < 1 || length > 3 || mark == marks.end()) return std::nullopt;
  while (text.starts_with(*mark)) {
    text.remove_prefix(mark->size());
    length = take_digits();
    if (length != 3 && (length != 2 || *mark != ",")) return std::nullopt;
  }
  if (length != 3 || (!text.empty() && text[0] != decimal_mark)) return std::nullopt;
  return parse_number(plain.append(text), decimal_mark);
}

}  // namespace deepassay
