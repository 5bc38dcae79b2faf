#include "app/failure.hpp"

#include <fmt/ranges.h>

#include <iostream>
#include <ranges>

#include "engine/torch_messages.hpp"

namespace deepassay::app {
namespace {

struct ErrorResult final : Result {
  std::string message;
  int exit_status = 0;

  std::string kind() const override { return "error"; }
  void declare_fields(Fields& fields) override {
    fields("error", message, "What went wrong");
    fields("exit_status", exit_status, "That of the command");
  }
  report::Document document() const override { return report::Document().say(message); }
};

/// Further lines become a list, so that a line break in a file's name cannot forge a line of ours.
std::string printable_lines(std::string_view message) {
  Names lines;
  for (const auto line : std::views::split(message, '\n'))
    lines.push_back(printable(std::string_view(line.begin(), line.end())));
  return fmt::to_string(fmt::join(lines, "\n  - "));
}

}  // namespace

Exit exit_for(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return Exit::bad_input;
  return dynamic_cast<const Interrupted*>(&error) != nullptr ? Exit::interrupted : Exit::unfinished;
}

std::string message_for(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return "out of memory; try fewer --jobs, or less data";
  return engine::gpu_failure(error).value_or(error.what());
}

Exit report_failure(const std::exception& error, bool json) {
  const Exit status = exit_for(error);
  ErrorResult result;
  result.exit_status = static_cast<int>(status);
  result.message = status == Exit::interrupted
                       ? "interrupted; finished instances are stored, and the same command resumes"
                       : printable_lines(message_for(error));
  std::cerr << (status == Exit::interrupted ? "" : "error: ") << result.message << '\n';
  if (json) std::cout << to_text(result_json(result), 2) << '\n';
  return status;
}

ResultKind error_kind() { return result_kind<ErrorResult>(); }

}  // namespace deepassay::app
