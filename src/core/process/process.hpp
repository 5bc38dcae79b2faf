#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/files.hpp"
#include "core/process/write_policy.hpp"
#include "core/text.hpp"

namespace deepassay {

struct Process {
  /// The command line, starting with the path of the executable. It does not go through a shell.
  Names words;
  Path folder;
  /// These variables are added to ours.
  std::map<std::string, std::string> environment;
  /// This file receives the process's standard output and standard error.
  Path log;
  WritePolicy writes;
  /// Time spent waiting for another job to release a shared path does not count.
  std::optional<double> time_limit;
  /// The environment variables of ours that the process does not inherit.
  Names withheld;
};

struct Ending {
  enum class Kind : std::uint8_t { finished, failed, timed_out };
  Kind kind = Kind::finished;
  /// How the process ended, such as "exit status 1".
  std::string reason;
  double seconds = 0;
};

/// Runs the process to its end. None of its descendants outlives this call, even if we are killed.
/// Throws Interrupted on a stop request, and RunError if the process cannot be set up.
Ending run_process(const Process& process);

/// Returns the executable that `name` stands for: on the PATH, or from `folder` if it has a slash.
std::optional<Path> find_executable(const std::string& name, const Path& folder);

/// Returns environment variables for processes that share the cores, and whose results must not
/// depend on the number of cores.
std::map<std::string, std::string> repeatable_environment();

/// Returns an empty text if the variable is not set.
std::string environment_value(const char* name);

}  // namespace deepassay
