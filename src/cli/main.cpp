#include <algorithm>

#include "app/execute.hpp"
#include "app/failure.hpp"
#include "cli/parser.hpp"
#include "core/interrupt.hpp"

namespace deepassay::cli {
namespace {

Arguments parse_inner_command_line(const Names& words) {
  std::optional<Arguments> arguments = parse(words, {});
  if (!arguments) throw InputError("it only prints help");
  return *std::move(arguments);
}

Exit run(const Names& words) {
  try {
    catch_interrupts();
    const std::optional<Arguments> arguments =
        parse(words, {.prints_help = true, .on_mistake = app::note_mistake});
    return arguments ? app::execute(*arguments, parse_inner_command_line) : Exit::done;
  } catch (const std::exception& error) {
    return app::report_failure(error, std::ranges::count(words, "--json") > 0);
  }
}

}  // namespace
}  // namespace deepassay::cli

int main(int argc, char** argv) {
  return static_cast<int>(deepassay::cli::run({argv + 1, argv + argc}));
}
