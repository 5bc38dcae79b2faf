#pragma once

#include "core/process/process.hpp"

namespace deepassay {

struct ToolResult {
  bool succeeded = false;
  /// This holds standard output and standard error, or the exit reason after a silent failure.
  std::string output;
};

/// Runs one of the system's commands, found on the PATH. Throws InputError, ending in `advice`, if
/// it is not there. The command does not get the `withheld` variables.
ToolResult run_tool(Names words, std::string_view advice, std::optional<double> time_limit = {},
                    const Names& withheld = {});

/// Quotes the words so that bash reads them back unchanged.
std::string shell_words(const Names& words);

/// Returns the last line that is not blank, without white space around it.
std::string last_line(std::string_view text);

}  // namespace deepassay
