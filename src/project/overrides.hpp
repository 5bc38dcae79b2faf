#pragma once

#include <string>

#include "formats/setting.hpp"
#include "importers/model_file.hpp"

// Flags and commands override a parsed project file through these functions.
namespace deepassay {

/// Returns the entry of a map under `key`, which is added if it is missing.
Setting& entry_of(Setting& map, const std::string& key);
void set_text(Setting& map, const std::string& key, const std::string& text);

Setting with_model(Setting file, const ModelRequest& request);

}  // namespace deepassay
