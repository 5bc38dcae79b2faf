#pragma once

#include "app/study/design.hpp"

namespace deepassay::study {

/// What a run's folder says of it.
struct Outcome {
  /// Null unless it ended with status 0, or 1: a check that fails is a finding.
  Json result;
  std::string failure;
};

/// Keeps each run in a folder, with the script that does it, so that a study resumes.
class RunFolders {
 public:
  struct Options {
    Path program;
    /// Identifies its arithmetic.
    std::string version;
    Path store;
    Path out;
    /// For every command: flags that may change its result, and flags that cannot.
    Names flags;
    Names neutral_flags;
  };

  explicit RunFolders(Options options) : options_(std::move(options)) {}

  /// The whole command line, without the program.
  Names words(const Run& run) const;
  /// Identifies all that decides its result, with the files that it names by content. Only once
  /// the earlier parts have ended. Throws InputError.
  std::string key(const Run& run);
  /// Writes its files, unless it was done with this key before. A run with another key is set
  /// aside, since the change may be a mistake, and its folder may hold the user's notes. Returns
  /// whether it is still to do.
  bool prepare(const Run& run, const std::string& key) const;

  /// Throws InputError if files that no study wrote are in the place of its folder.
  static void require_own_folder(const Run& run);

  /// Whether it has a result for this key, and all that its code read is as it was. An outdated
  /// run counts as unfinished from then on.
  static bool is_up_to_date(const Run& run, const std::string& key);

  static Path script(const Run& run) { return run.folder / "command.sh"; }
  static Outcome outcome(const Run& run, const std::string& key);

 private:
  std::string digest_of_input(const Path& path, int depth);

  Options options_;
  std::map<Path, std::string> digests_;
};

}  // namespace deepassay::study
