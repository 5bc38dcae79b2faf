// The overview, the man page and shell completion are generated from the declarations of commands.
#include <fmt/ranges.h>

#include <iostream>
#include <ranges>

#include "app/own_commands.hpp"
#include "app/registry.hpp"
#include "core/registry.hpp"

namespace deepassay::app {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    if (letter == '\\' || letter == '-') escaped += '\\';
    escaped += letter == '\\' ? 'e' : letter;
  }
  return escaped;
}

std::string man_item(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

std::string man_items(const Options& options) {
  std::string text;
  for (const Option& option : options) text += man_item(option.usage(), option.help);
  return text;
}

Outcome print_manual(const Context&) {
  std::cout << R"(.TH DEEPASSAY 1 "" "deepassay )" DEEPASSAY_VERSION R"(" "User Commands"
.SH NAME
deepassay \- a test bench for deep-learning systems
.SH SYNOPSIS
\fBdeepassay\fR \fICOMMAND\fR [\fIOPTION\fR]...
.SH DESCRIPTION
From a training script, or a model and its data, deepassay tells whether the training has a bug, where the
model fails and which neurons are to blame, and whether the tests would notice a faulty training.
Then it strengthens the tests and repairs the model.
.PP
A project file, by default \fIdeepassay.yaml\fR, names the model and the data; \fBdeepassay init\fR writes one.
Trained models are stored, so a command that was stopped resumes when it is given again.
Defaults are in brackets.
.SH COMMON OPTIONS
)" << man_items(common_options())
            << ".SH COMMANDS\n";
  for (const auto& [path, command] : command_paths()) {
    if (!command->subcommands.empty()) continue;
    std::cout << fmt::format(".SS {}\n{}.\n{}", roff(path), roff(command->help),
                             man_items(command->flags()));
  }
  std::cout << ".SH EXIT STATUS\n"
            << man_item("0", "Done.") << man_item("1", "A gate or a check failed.")
            << man_item("2", "Bad usage or input.")
            << man_item("3", "Could not finish, as with an unusable original or a full disk.")
            << man_item("130", "Interrupted.") << ".SH FILES\n"
            << man_item(".deepassay/", "The store of trained instances, beside the project file.")
            << man_item("deepassay-out/", "Results and reports, beside the project file.")
            << ".SH SEE ALSO\nThe full manual is in \\fIshare/doc/deepassay\\fR, under the same "
               "prefix as the program.\n";
  return {};
}

/// What a shell offers after the words of `path`.
struct Completion {
  std::string path;
  Names subcommands;
  Names flags;
};

Completion completion_of(std::string path, const std::vector<Command>& subcommands,
                         const Options& options) {
  Completion words{.path = std::move(path), .flags = {"--help"}};
  for (const Command& command : subcommands) {
    if (!command.help.empty()) words.subcommands.push_back(command.name);
  }
  for (const Option& option : common_options() + options) {
    for (const auto part : std::views::split(option.flag, ',')) {
      const std::string_view name(part.begin(), part.end());
      if (name.starts_with("--")) words.flags.emplace_back(name);
    }
  }
  return words;
}

// Each script finds the longest command that the words so far spell, and offers its words.

std::string bash_script(const std::vector<Completion>& commands) {
  std::string cases;
  Names paths;
  for (const auto& [path, subcommands, flags] : commands) {
    paths.push_back(fmt::format("'{}'", path));
    cases += fmt::format("    '{}') commands='{}' flags='{}' ;;\n", path,
                         fmt::join(subcommands, " "), fmt::join(flags, " "));
  }
  return fmt::format(R"sh(_deepassay() {{
  local command=deepassay word commands flags typed=${{COMP_WORDS[COMP_CWORD]}} index
  for ((index = 1; index < COMP_CWORD; index++)); do
    word=${{COMP_WORDS[index]}}
    case "$command $word" in {}) command="$command $word" ;; esac
  done
  case $command in
{}  esac
  [[ $typed == -* ]] && commands=$flags
  COMPREPLY=($(compgen -W "$commands" -- "$typed"))
}}
complete -o default -F _deepassay deepassay
)sh",
                     fmt::join(paths, "|"), cases);
}

std::string fish_script(const std::vector<Completion>& commands) {
  std::string script;
  for (const auto& [path, subcommands, flags] : commands) {
    const std::size_t last = path.rfind(' ');
    const std::string within = last == std::string::npos
                                   ? "__fish_use_subcommand"
                                   : "__fish_seen_subcommand_from" + path.substr(last);
    if (!subcommands.empty())
      script += fmt::format(
          "complete -c deepassay -f -n '{0}; and not __fish_seen_subcommand_from {1}' -a '{1}'\n",
          within, fmt::join(subcommands, " "));
    for (const std::string& flag : flags)
      script += fmt::format("complete -c deepassay -n '{}' -l {}\n", within, flag.substr(2));
  }
  return script;
}

Outcome print_completion(const Context& context) {
  std::vector<Completion> all{
      completion_of("deepassay", commands(), {flag_option("--version", "", "")})};
  for (const auto& [path, command] : command_paths())
    all.push_back(completion_of(path, command->subcommands, command->flags()));
  const std::optional<std::string> shell = context.arguments().value("shell");
  if (shell == "zsh") std::cout << "autoload -U +X bashcompinit && bashcompinit\n";
  std::cout << (shell == "fish" ? fish_script(all) : bash_script(all));
  return {};
}

}  // namespace

std::string overview() {
  std::string text =
      "deepassay finds bugs in a training, where its model fails, and what its tests would "
      "miss.\n\n"
      "Usage: deepassay COMMAND [OPTIONS]\n";
  for (const auto& [title, names] : command_groups()) {
    text += fmt::format("\n{}\n", title);
    for (const std::string& name : names)
      text += fmt::format("  {:14}{}\n", name, get_named(commands(), name, "command").help);
  }
  return text +
         "\n'deepassay COMMAND --help' lists a command's options, and 'deepassay --version' gives "
         "the version.\n";
}

Command manual_command() {
  return {.name = "manual", .help = "Print the man page", .run = print_manual};
}

Command completion_command() {
  return {.name = "completion",
          .help = "Print a script that completes commands and flags in your shell",
          .options = {flag_option("shell", "bash|zsh|fish", "The shell")
                          .one_of({"bash", "zsh", "fish"})
                          .required()},
          .run = print_completion};
}

}  // namespace deepassay::app
