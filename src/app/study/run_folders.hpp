#pragma once

#include "app/study/design.hpp"

namespace deepassay::study {

/// A run's folder records how the run ended.
struct RunEnding {
  /// The result is null unless the run ended with status 0 or 1. A failed check is a result too.
  Json result;
  std::string failure;
};

/// Keeps each run in a folder, with the script that does it, so that a study resumes.
///
/// The script removes the file `status` first, and writes the run's key and exit status into it
/// last. So a result counts only if it is complete and was made for this very key, however the run
/// or the study was stopped. No folder is deleted: one with another key moves to `superseded/`, and
/// comes back if its key does.
class RunFolders {
 public:
  struct Setup {
    Path program;
    /// The version changes whenever the program's numbers may change.
    std::string version;
    Path store;
    Path out;
    /// Every run gets both lists. `flags` may change its result, and `neutral_flags` cannot.
    Names flags;
    Names neutral_flags;
  };

  explicit RunFolders(Setup options) : options_(std::move(options)) {}

  /// Returns the run's whole command line, without the program.
  Names words(const StudyRun& run) const;
  /// Identifies all that decides the run's result, including the content of its files. Call it only
  /// after the earlier parts have ended. Throws InputError if an input cannot be read.
  std::string key(const StudyRun& run);
  /// Writes the run's files, unless it was done with this key before. A run with another key is set
  /// aside, since the change may be a mistake, and its folder may hold the user's notes. Returns
  /// whether the run is still to be done.
  bool prepare(const StudyRun& run, const std::string& key) const;

  /// Throws InputError if files that no study wrote are in the place of the run's folder.
  static void require_own_folder(const StudyRun& run);

  /// Returns whether the run has a result for this key, and its inputs are unchanged. An outdated
  /// run counts as unfinished from then on.
  static bool is_up_to_date(const StudyRun& run, const std::string& key);

  static Path script(const StudyRun& run) { return run.folder / "command.sh"; }
  static RunEnding outcome(const StudyRun& run, const std::string& key);

 private:
  std::string digest_of_input(const Path& path, int depth);

  Setup options_;
  std::map<Path, std::string> digests_;
};

}  // namespace deepassay::study
