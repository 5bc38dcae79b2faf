#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/files.hpp"
#include "methods/result.hpp"

namespace deepassay {

/// The results and reports that a command will write. Earlier ones are set aside before it starts,
/// so that none outlives a failure. Data for later commands, such as failing inputs and repaired
/// models, are not among them.
struct OutputPlan {
  Path folder;
  /// The first path is the command's JSON result, if it saves one.
  std::vector<Path> written;
  bool saves_result = false;
  /// Whether the command writes anything into the output folder.
  bool uses_folder = false;
  /// These files exist now, and the command may write them again.
  std::vector<Path> rewritten;
  /// These files exist now, and describe results that the command replaces.
  std::vector<Path> outdated;
  /// These files gather many commands' results, and are restored if this one does not write them.
  std::vector<Path> gathered;

  void add(const Path& name) { written.push_back(folder / name); }
  /// Adds NAME.json, and counts the tables that were made from it as outdated.
  void add_result(std::string_view name);
  /// Adds the result and its page.
  void add_kind(const ResultKind& kind);
  /// Adds to `list` the files that fit `pattern`.
  void add_matches(std::vector<Path>& list, const Path& pattern) const;
};

/// The paths below `folder` that fit a pattern such as "tables/run.*.csv".
std::vector<Path> files_matching(const Path& folder, const Path& pattern);

/// Returns a regular file's first 1,000 bytes, which tell its kind, and nothing for other files.
std::string start_of(const Path& file);

}  // namespace deepassay
