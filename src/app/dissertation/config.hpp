#pragma once

#include <optional>
#include <string_view>

#include "app/dissertation/layout.hpp"

namespace deepassay::dissertation {

/// One of the tool's YAML files.
struct Config {
  Selection selection;
  std::optional<int> workers;
  std::optional<Path> save_path;
  /// Our project file for its subject, and that file's name.
  std::string_view example;
  std::string_view example_name;
};

/// Throws InputError.
Config read_config(const Path& path);

}  // namespace deepassay::dissertation
