#pragma once

#include <string>

#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// Throws InputError for invalid YAML, or beyond 1 MB, 32 levels or 100,000 alias-expanded values.
Setting read_yaml(const Path& path);
Setting parse_yaml(std::string text, const std::string& file_name);

/// Formats `text` as a YAML value that reads back unchanged, also inside braces.
std::string yaml_string(const std::string& text);

/// Formats an object as a file for people to edit, with each value on one line if it fits.
std::string to_yaml(const Json& object);

}  // namespace deepassay
