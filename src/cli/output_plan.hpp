#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.hpp"

namespace deepassay::cli {

/// How the files of `predict` and of `evaluate` start.
inline constexpr std::string_view npy_start = "\x93NUMPY";
inline constexpr std::string_view evaluation_header = "model,loss,metric,better\n";

/// A command line as far as it was understood, which is enough to find its output folder even if
/// it has a mistake.
struct Invocation {
  /// Such as {"stats", "kill"}.
  Names command;
  /// By the flag's long name, such as "--out", or by the name of the positional argument.
  std::map<std::string, Names> given;
  Names words;

  Names values(const std::string& name) const;
  std::optional<std::string> value(const std::string& name) const;
  bool has(const std::string& flag) const { return value(flag).value_or("false") != "false"; }
  /// Those that say where its files are.
  CommonFlags common_flags() const;
};

/// The results and reports that a command will write. Data for later commands, such as failing
/// inputs and repaired models, are not among them.
struct OutputPlan {
  Path folder;
  /// The first is its JSON result, if it saves one.
  std::vector<Path> written;
  bool saves_result = false;
  /// Files that are there now, and that it may write again.
  std::vector<Path> rewritten;
  /// Files that are there now, and that describe the results which it replaces.
  std::vector<Path> outdated;
  /// Files that gather from many commands. They come back if it ends without writing them.
  std::vector<Path> gathered;
};

/// More than one only for a study whose file cannot be read.
std::vector<Path> output_folders(const Invocation& invocation);

OutputPlan plan_outputs(const Invocation& invocation, const Path& folder);

/// The paths below `folder` that fit a pattern such as "tables/run.*.csv".
std::vector<Path> files_matching(const Path& folder, const Path& pattern);

/// Its first 1,000 bytes, which tell what kind of file it is. Empty unless it is a plain file.
std::string start_of(const Path& file);

/// The plots and arrays that a saved result of `stats` lists, if it can be read.
std::vector<Path> files_of_stats(const Path& result);

}  // namespace deepassay::cli
