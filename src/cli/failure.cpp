#include "cli/failure.hpp"

#include "cli/session.hpp"
#include "engine/torch_messages.hpp"

namespace deepassay::cli {

Exit exit_for(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return Exit::bad_input;
  return dynamic_cast<const Interrupted*>(&error) != nullptr ? Exit::interrupted : Exit::unfinished;
}

std::string message_for(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return "out of memory; try fewer --jobs, or less data";
  return engine::card_failure(error).value_or(error.what());
}

Exit report_failure(const std::exception& error, bool json) {
  std::string message = printable(message_for(error));
  const Exit status = exit_for(error);
  if (status == Exit::interrupted)
    message = "interrupted; finished instances are stored, and the same command resumes";
  std::cerr << (status == Exit::interrupted ? "" : "error: ") << message << '\n';
  if (json) {
    const Json document{{"format_version", result_format_version},
                        {"kind", "error"},
                        {"error", message},
                        {"exit_status", static_cast<int>(status)}};
    std::cout << to_text(document, 2) << '\n';
  }
  return status;
}

}  // namespace deepassay::cli
