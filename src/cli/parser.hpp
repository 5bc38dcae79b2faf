#pragma once

#include <optional>

#include "project/options.hpp"

namespace deepassay::cli {

struct ParserSettings {
  bool prints_help = false;
  /// This callback gets whatever was parsed of a faulty command line, before the error is thrown.
  void (*on_mistake)(Arguments) = nullptr;
};

/// Parses the words after the program's name by the registry's declarations. Returns nothing for
/// --help and --version. Throws InputError for an invalid command line.
std::optional<Arguments> parse(const Names& words, const ParserSettings& settings);

}  // namespace deepassay::cli
