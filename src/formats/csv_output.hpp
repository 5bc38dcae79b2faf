#pragma once

#include <string>

namespace deepassay {

/// `text` as a cell that spreadsheets show as text and never run.
std::string csv_text(std::string text);

/// As Python prints a float: 1.0, 0.0005, 9.5e-05, nan.
std::string csv_number(double number);

}  // namespace deepassay
