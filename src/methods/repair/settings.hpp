#pragma once

#include "methods/repair/result.hpp"
#include "project/options.hpp"
#include "project/project.hpp"

namespace deepassay::repair {

/// The section `repair:`. section_options() gives the meanings.
struct RepairSettings {
  /// No value means that the section names no files of failures.
  std::optional<std::vector<Path>> files;
  /// The repair itself fills in the repeats, a default threshold and the blamed layers.
  FineTuningSettings tuning;
  bool has_own_share = false;
  bool only_blamed_layers = false;
};

Options section_options();

/// Paths are relative to `folder`. Throws InputError for an unknown key or an invalid value.
RepairSettings read_settings(const Setting& section, const Project& project, const Path& folder);

}  // namespace deepassay::repair
