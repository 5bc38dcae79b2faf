#pragma once

#include "core/json.hpp"
#include "formats/setting.hpp"

namespace deepassay {

/// With every scalar as the text that the file has, so that it can be written again unchanged.
Json as_written(const Setting& setting);

/// The text of a project file that has the `replaced` sections as `fresh` has them, or not at all,
/// and every other as `earlier` has it, with its comments. Both texts must be valid.
std::string update_project(const std::string& earlier, const std::string& fresh,
                           const Names& replaced);

}  // namespace deepassay
