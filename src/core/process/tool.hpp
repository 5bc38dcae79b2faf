#pragma once

#include "core/process/process.hpp"

namespace deepassay {

struct ToolResult {
  bool succeeded = false;
  /// With its errors. If it failed without a word, how it ended.
  std::string output;
};

/// Runs one of the system's commands, found on the PATH. Throws InputError, ending in `advice`, if
/// it is not there.
ToolResult run_tool(Names words, std::string_view advice, std::optional<double> time_limit = {},
                    const std::map<std::string, std::string>& environment = {});

/// As bash reads it back, whatever it holds.
std::string shell_words(const Names& words);

/// Without white space around it.
std::string last_line(std::string_view text);

}  // namespace deepassay
