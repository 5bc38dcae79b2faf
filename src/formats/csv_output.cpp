#include "formats/csv_output.hpp"

#include <fmt/format.h>

#include <cmath>

namespace deepassay {

std::string double_quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string inert_text(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  return text;
}

std::string csv_text(std::string text) {
  text = inert_text(std::move(text));
  return text.find_first_of(",;\t\"\r\n") == std::string::npos ? text : double_quoted(text);
}

std::string csv_number(double number) {
  if (std::isnan(number)) return "nan";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace deepassay
