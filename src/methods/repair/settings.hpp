#pragma once

#include "methods/repair/result.hpp"
#include "project/options.hpp"
#include "project/project.hpp"

namespace deepassay::repair {

/// The section `repair:`. section_options() gives the meanings.
struct RepairSettings {
  /// It is empty if the section names no failures.
  std::optional<std::vector<Path>> files;
  /// The repair itself fills in the repeats, a default threshold and the blamed layers.
  FineTuningSettings tuning;
  bool only_blamed_layers = false;
};

Options section_options();

/// Paths start at `folder`. Throws InputError.
RepairSettings read_settings(const Setting& section, const Project& project, const Path& folder);

}  // namespace deepassay::repair
