#pragma once

#include <string>

namespace deepassay {

/// Prefixes the text with an apostrophe if a spreadsheet would take it for a formula.
std::string inert_text(std::string text);

/// Formats `text` as a cell that spreadsheets show as text and never run.
std::string csv_text(std::string text);

/// Formats a float as Python prints it: 1.0, 0.0005, 9.5e-05, nan.
std::string csv_number(double number);

}  // namespace deepassay
