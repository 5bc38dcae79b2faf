#include "core/process/tool.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/process/temporary_folder.hpp"

namespace deepassay {
namespace {

/// This matches the limit that run_process() puts on a log.
constexpr std::size_t max_output_bytes = 200'000'000;

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./,=:").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

ToolResult run_tool(Names words, std::string_view advice, std::optional<double> time_limit,
                    const Names& withheld) {
  const std::optional<Path> executable = find_executable(words[0], ".");
  if (!executable) throw InputError("{} is not on the PATH; {}", words[0], advice);
  words[0] = executable->string();
  const TemporaryFolder scratch;
  const Path log = scratch.path() / "output";
  const Ending ending = run_process({words, ".", {}, log, {}, time_limit, withheld});
  ToolResult result{ending.kind == Ending::Kind::finished,
                    exists(log) ? read_file(log, max_output_bytes) : ""};
  if (ending.kind == Ending::Kind::timed_out) result.output += "\ntimed out";
  if (!result.succeeded && trim(result.output).empty()) result.output = ending.reason;
  return result;
}

std::string shell_words(const Names& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

std::string last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  return std::string(trim(text.substr(text.rfind('\n') + 1)));
}

}  // namespace deepassay
