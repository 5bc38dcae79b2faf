#pragma once

#include <map>
#include <string>

#include "formats/setting.hpp"
#include "importers/model_file.hpp"

// Changes to a parsed project file, by which flags and commands override it.
namespace deepassay {

/// The entry of a map under `key`, which is added if it is missing.
Setting& entry_of(Setting& map, const std::string& key);
void set_text(Setting& map, const std::string& key, const std::string& text);

Setting with_model(Setting file, const ModelRequest& request);

/// The values of flags, by the key that each overrides; none for a flag that was not given.
using FlagValues = std::map<std::string, Names>;

/// Errors in a value then name its flag, such as --seed-inputs for the key seed_inputs.
Setting with_flags(Setting section, const FlagValues& flags);

}  // namespace deepassay
