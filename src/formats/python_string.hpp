#pragma once

#include <string>

#include "core/json.hpp"

namespace deepassay {

/// Writes a text as a literal for a line of Python. JSON's strings are Python's too.
inline std::string python_string(const std::string& text) { return to_text(Json(text)); }

}  // namespace deepassay
