#pragma once

#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"

namespace deepassay {

/// What code in any language may depend on, judged by its text.
struct LocalCode {
  /// The modules that it imports, directly or not, and the other files that any of them names.
  std::vector<Path> files;
  /// The environment variables that any of them names, of those that are set.
  Names variables;
};

struct CodeSearch {
  /// The code runs here. Modules are looked for here, beside the code, and in folders it names.
  Path folder;
  /// The absolute paths to start from. They are not part of the answer.
  std::vector<Path> files;
  /// Further text that may name modules, such as the words of a command.
  Names words;
  /// Further folders of modules, written like PYTHONPATH.
  std::string module_path;
  /// The files in these folders change as the code runs.
  std::vector<Path> written;
  /// If this is set, data files that the code names count as dependencies too.
  bool counts_data = false;
};

/// A store's key must be known before anything runs, so this reads the code and errs towards too
/// much: a needless file costs a retraining, and a missed one gives a stale answer.
LocalCode find_local_code(const CodeSearch& search);

}  // namespace deepassay
