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
  /// The file that gets its output and errors.
  Path log;
  WritePolicy writes;
  /// Time spent waiting for its turn at a shared path does not count.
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

/// Runs it to its end. No descendant of it outlives this call, or us if we are killed. Throws
/// Interrupted or RunError.
Ending run_process(const Process& process);

/// Returns the executable that `name` stands for: on the PATH, or from `folder` if it has a slash.
std::optional<Path> find_executable(const std::string& name, const Path& folder);

/// Returns the variables for processes that share the cores, and whose bits must not depend on how
/// many there are.
std::map<std::string, std::string> repeatable_environment();

/// Returns an empty text if the variable is not set.
std::string environment_value(const char* name);

}  // namespace deepassay
