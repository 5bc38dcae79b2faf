#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/conventions.hpp"
#include "project/options.hpp"
#include "project/program/program.hpp"

namespace deepassay {

/// The flags that every command takes.
Options common_options();
/// Returns the flags --runner and --detach.
Options runner_options();

/// The parsed values of the common flags and the runner's flags.
struct CommonOptions {
  explicit CommonOptions(const Arguments& arguments);

  Path project_file;
  /// Relative paths in the project file start at this folder.
  Path project_folder;
  Path out_folder;
  Path store_folder;
  std::string device;
  /// This flag is false inside the Slurm task that does the command's work.
  bool uses_slurm = false;

  // These accessors throw InputError for a bad value, so they are called only when needed.
  std::optional<int> jobs() const;
  std::optional<std::int64_t> seed() const;
  int workers() const;
  Conventions conventions() const;
  ProgramHost program_host() const;

 private:
  Arguments arguments_;
};

}  // namespace deepassay
