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
  /// These are our project file for the config's subject, and that file's name.
  std::string_view example;
  std::string_view example_name;
};

/// Throws InputError if the file has an unknown key or an invalid value, or names no operator.
Config read_config(const Path& path);

}  // namespace deepassay::dissertation
