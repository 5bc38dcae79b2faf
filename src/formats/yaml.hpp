#pragma once

#include <string>

#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// Limits: 1 MB, 32 levels, and 100,000 values once aliases are expanded. Throws InputError.
Setting read_yaml(const Path& path);
Setting parse_yaml(std::string text, const std::string& file_name);

/// `text` as a YAML value that reads back unchanged, also inside braces.
std::string yaml_string(const std::string& text);

/// An object as a file for people to edit: each value on one line if it fits.
std::string to_yaml(const Json& object);

}  // namespace deepassay
