#include "app/execute.hpp"

#include "app/cluster_run.hpp"
#include "app/earlier_results.hpp"
#include "app/registry.hpp"
#include "app/study/read_inputs.hpp"
#include "core/input_files.hpp"

namespace deepassay::app {
namespace {

/// Fills in the defaults that follow from other flags. If it is unclear which output folder is
/// meant, the results in all of those that may be are set aside.
void complete_arguments(const Command& command, Arguments& arguments) {
  if (command.other_folders != nullptr) {
    for (const Path& folder : command.other_folders(arguments))
      set_aside_earlier_results(arguments, folder);
  }
  if (command.complete_arguments != nullptr) command.complete_arguments(arguments);
}

[[noreturn]] void ask_for_a_command(const std::vector<Command>& choices) {
  if (&choices == &commands()) {
    throw InputError("name a command, such as {}; see --help",
                     join_words(command_groups()[0].commands, " or "));
  }
  Names names;
  for (const Command& command : choices) {
    if (!command.help.empty()) names.push_back(command.name);
  }
  throw InputError("name a command: {}; see --help", join_words(names, " or "));
}

}  // namespace

Option list_inputs_option() { return flag_option(study::list_inputs_flag, "FILE", ""); }

Exit execute(Arguments arguments, std::function<Arguments(const Names&)> parse) {
  const Command* command = find_command(arguments.command);
  if (command == nullptr) ask_for_a_command(commands());
  if (!command->run) ask_for_a_command(command->subcommands);
  complete_arguments(*command, arguments);
  return with_fresh_results(arguments, [&] {
    if (arguments.has("--detach") && arguments.value("--runner") != "slurm")
      throw InputError("--detach needs --runner slurm");
    Context context = make_context(arguments, std::move(parse));
    // `init` computes no result, and writes files that it then reads again.
    if (command->name != "init") watch_input_files();
    ignore_reads_in(context.options().store_folder / "programs");
    allow_edits(context.options().project_file);
    const Exit exit = see_through(*command, context);
    if (const auto list = arguments.path(study::list_inputs_flag)) study::write_input_list(*list);
    return exit;
  });
}

void note_mistake(Arguments arguments) {
  const Command* command = find_command(arguments.command);
  if (command == nullptr) return;
  try {
    complete_arguments(*command, arguments);
    set_aside_earlier_results(arguments, CommonOptions(arguments).out_folder);
  } catch (const RunError& error) {
    // The command-line mistake is the error to report, so this failure is only a warning.
    print_warnings({error.what()});
  }
}

}  // namespace deepassay::app
