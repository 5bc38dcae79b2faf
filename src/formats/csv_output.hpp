#pragma once

#include <string>
#include <string_view>

namespace deepassay {

/// Puts the text in double quotes and doubles those in it, as CSV does for cells and SQL for names.
std::string double_quoted(std::string_view text);

/// Prefixes the text with an apostrophe if a spreadsheet would take it for a formula.
std::string inert_text(std::string text);

/// Formats `text` as a cell that spreadsheets show as text and never run.
std::string csv_text(std::string text);

/// Formats a float as Python prints it: 1.0, 0.0005, 9.5e-05, nan.
std::string csv_number(double number);

}  // namespace deepassay
